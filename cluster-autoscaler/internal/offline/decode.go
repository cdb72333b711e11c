package offline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// mostRepairs bounds the passes over one object.
const mostRepairs = 200

// decode reads JSON as people write it: field names in any letter case, numbers
// in quotes, and text without. It returns the first field that it does not know.
func decode[T any](object []byte, into *T) (unknown string, err error) {
	for range mostRepairs {
		decoder := json.NewDecoder(bytes.NewReader(object))
		if unknown == "" {
			decoder.DisallowUnknownFields()
		}
		*into = *new(T)
		if err = decoder.Decode(into); err == nil {
			break
		}
		if name, isUnknown := strings.CutPrefix(err.Error(), "json: unknown field "); isUnknown {
			unknown = name
			continue
		}
		mismatch, repairable := errors.AsType[*json.UnmarshalTypeError](err)
		if !repairable {
			break
		}
		if object = repair(object, mismatch); object == nil {
			return unknown, fmt.Errorf("%s cannot be this %s", mismatch.Field, mismatch.Value)
		}
	}
	return unknown, err
}

// repair adds or removes the quotes of the value that ends where the mismatch
// was found, or returns nil if that would not help.
func repair(object []byte, mismatch *json.UnmarshalTypeError) []byte {
	end := int(mismatch.Offset)
	if end < 2 || end > len(object) {
		return nil
	}
	if kind := mismatch.Type.Kind(); mismatch.Value == "string" && object[end-1] == '"' && kind >= reflect.Bool && kind <= reflect.Float64 {
		start := bytes.LastIndexByte(object[:end-1], '"')
		if bare := bytes.ToLower(object[start+1 : end-1]); start >= 0 && json.Valid(bare) {
			return slices.Concat(object[:start], bare, object[end:])
		}
	} else if kind == reflect.String && (mismatch.Value == "number" || mismatch.Value == "bool") {
		start := bytes.LastIndexAny(object[:end], ":,[ \t\r\n") + 1
		return slices.Concat(object[:start], []byte(strconv.Quote(string(object[start:end]))), object[end:])
	}
	return nil
}
