package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ladder.local/cluster-autoscaler/internal/untrusted"
)

// isScalar reports whether a target is read whole, and not part by part.
func isScalar(target reflect.Value) bool {
	switch target.Addr().Interface().(type) {
	case json.Unmarshaler, *[]byte:
		return true
	default:
		return target.Kind() != reflect.Struct && target.Kind() != reflect.Map && target.Kind() != reflect.Slice
	}
}

// ResourceName reads the name of a built-in resource, or of a quota's nodes, in any letter case.
func ResourceName(text string) v1.ResourceName {
	switch lower := v1.ResourceName(strings.ToLower(text)); lower {
	case v1.ResourceCPU, v1.ResourceMemory, v1.ResourceStorage, v1.ResourceEphemeralStorage, v1.ResourcePods, "nodes":
		return lower
	default:
		return v1.ResourceName(text)
	}
}

// parseScalar goes by the target's type, not by how the value was quoted. So "10"
// is a number, and a label value of no or 1.10 stays that text. The library's own
// conversions would take 010 for eight, and an empty text for zero.
func parseScalar(node *yaml.Node, target reflect.Value, trims bool) (any, error) {
	text := strings.TrimSpace(node.Value)
	written := node.Value
	if trims {
		written = text
	}
	var (
		parsed any
		err    error
	)
	switch target.Addr().Interface().(type) {
	case *resource.Quantity:
		parsed, err = untrusted.ParseQuantity(inPlainDigits(node))
	case *v1.ResourceName:
		parsed = string(ResourceName(written))
	case *intstr.IntOrString:
		parsed = intstr.Parse(text)
	case *metav1.Time:
		var moment metav1.Time
		moment.Time, err = time.Parse(time.RFC3339, text)
		parsed, err = moment, reword(err, text, "a time such as 2026-01-31T12:00:00Z")
	case json.Unmarshaler, *[]byte:
		return nil, nil
	case *time.Duration:
		parsed, err = time.ParseDuration(text)
		err = reword(err, text, "a duration such as 90s or 5m")
	case *int64:
		parsed, err = parseWhole(text, math.MaxInt64)
	case *int, *int32:
		parsed, err = parseWhole(text, math.MaxInt32)
	case *float64:
		parsed, err = parseNumber(inPlainDigits(node))
	case *bool:
		parsed, err = parseSwitch(text)
	default:
		parsed = written
	}
	if node.Kind != yaml.ScalarNode {
		return nil, errors.New("expected a single value")
	}
	if err != nil {
		return nil, err
	}
	return parsed, nil
}

// inPlainDigits rewrites YAML's other forms of a number, such as 1_000 and 0x10. Any other
// value stays as written, so that 010 is not taken for eight, and no digit is rounded away.
func inPlainDigits(node *yaml.Node) string {
	var number float64
	switch {
	case strings.ContainsAny(node.Value, "xXoObB") && node.Decode(&number) == nil:
		return strconv.FormatFloat(number, 'f', -1, 64)
	case strings.Contains(node.Value, "_") && node.Decode(&number) == nil:
		return strings.ReplaceAll(node.Value, "_", "")
	default:
		return strings.TrimSpace(node.Value)
	}
}

func reword(err error, text, wanted string) error {
	if err != nil {
		return fmt.Errorf("%q is not %s", text, wanted)
	}
	return nil
}

// parseWhole also takes 3.0, 1e3 and a file mode such as 0o644.
func parseWhole(text string, limit int64) (int64, error) {
	const longest, precision = 100, 64
	if len(text) > longest {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	number, _, err := big.ParseFloat(text, 0, precision, big.ToZero)
	if err != nil || !number.IsInt() {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	whole, accuracy := number.Int64()
	if accuracy != big.Exact || whole > limit || whole < -limit-1 {
		return 0, fmt.Errorf("%s is too large; the limit is %d", text, limit)
	}
	return whole, nil
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%q is not a number such as 0.5", text)
	}
	return number, nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		return true, nil
	case "false", "no", "n", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
}
