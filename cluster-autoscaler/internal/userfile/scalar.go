package userfile

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// setScalar parses a scalar by the type that is wanted, not by how it was
// quoted. So "10" is a number, and a label value of no or 1.10 stays that text.
func setScalar(node *yaml.Node, into reflect.Value) error {
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("expected a single value on line %d", node.Line)
	}
	text := strings.TrimSpace(node.Value)
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("%q is not a duration such as 90s or 5m", text)
		}
		into.SetInt(int64(duration))
	case into.CanInt():
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) {
			return fmt.Errorf("%q is not a whole number", text)
		}
		if math.Abs(n) > math.MaxInt32 {
			return fmt.Errorf("%s is too large; the limit is %d", text, math.MaxInt32)
		}
		into.SetInt(int64(n))
	case into.CanFloat():
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("%q is not a number such as 0.5", text)
		}
		into.SetFloat(n)
	case into.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			into.SetBool(true)
		case "false", "no", "off":
			into.SetBool(false)
		default:
			return fmt.Errorf("%q is neither true nor false", text)
		}
	default:
		into.SetString(text)
	}
	return nil
}
