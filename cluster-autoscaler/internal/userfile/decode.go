package userfile

import (
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"ladder.local/cluster-autoscaler/internal/untrusted"
)

// Validator is a decoded value that can check itself. Its findings are listed
// along with those of decoding.
type Validator interface{ Validate(found *Mistakes) }

// Decode reads a configuration of one YAML document. A repeated field is a mistake.
func Decode[T any](text []byte, into *T) error {
	documents, err := Parse(text, &untrusted.Allowance{Size: int64(len(text))})
	switch {
	case err != nil:
		return err
	case len(documents) == 0:
		return errors.New("it is empty")
	case len(documents) > 1:
		return fmt.Errorf("line %d starts a second YAML document; merge it into the first", documents[1].Line)
	default:
		var found Mistakes
		fillConfig(documents[0], into, &found, &found)
		return found.Err()
	}
}

// DecodeConfig is Decode for a parsed document, except that a repeated field is no error.
// The last one holds, and the caller tells the user of it.
func DecodeConfig[T any](document *yaml.Node, into *T) (repeated Mistakes, err error) {
	var found Mistakes
	fillConfig(document, into, &found, &repeated)
	return repeated, found.Err()
}

// fillConfig fills the fields that have yaml tags. Names match in any letter case, values may
// be quoted or padded, and a lone value stands for a list of one. Unknown fields are mistakes.
func fillConfig[T any](document *yaml.Node, into *T, found, repeated *Mistakes) {
	f := filler{tag: "yaml", trims: true, wrong: found, unknown: found, repeated: repeated}
	f.fill(value{node: document}, into)
	if validator, ok := any(into).(Validator); ok {
		validator.Validate(found)
	}
}

// Findings is what could not be read from an object. Wrong and Unknown fields are
// left out, and of a Repeated one the last holds.
type Findings struct{ Wrong, Unknown, Repeated Mistakes }

// Err lets unknown fields pass, since they may be those of a later Kubernetes.
func (f Findings) Err() error { return cmp.Or(f.Wrong.Err(), f.Repeated.Err()) }

// DecodeObject fills a Kubernetes object as leniently as DecodeConfig does. It
// leaves out binary data and raw JSON, such as that of managedFields.
func DecodeObject(object *yaml.Node, into any) Findings {
	var found Findings
	f := filler{tag: "json", wrong: &found.Wrong, unknown: &found.Unknown, repeated: &found.Repeated}
	f.fill(value{node: object}, into)
	return found
}

// CheckQuantities refuses unstructured data that has an outsized quantity where T wants one.
func CheckQuantities[T any](data any) error {
	// Providers check every Machine in every loop, which decoding is too slow for.
	if !untrusted.MayHoldOutsizedQuantity(data) {
		return nil
	}
	var object yaml.Node
	if err := object.Encode(data); err != nil {
		return err
	}
	return DecodeObject(&object, new(T)).Err()
}
