package skills

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A SettingType is the kind of Value that a Setting holds.
type SettingType string

// The types of a Setting.
const (
	StringSetting  SettingType = "string"
	NumberSetting  SettingType = "number"
	BooleanSetting SettingType = "boolean"
)

// A Setting declares a value that the owner stores for an expert, outside the
// Pack, and that outlives its revisions.
type Setting struct {
	Type        SettingType `json:"type"`
	Enum        []Value     `json:"enum,omitempty"` // empty: any value of the type
	Default     *Value      `json:"default,omitempty"`
	Required    bool        `json:"required,omitempty"`
	Description string      `json:"description,omitempty"`
}

// Parse reads what an owner typed as a Value that s allows.
func (s Setting) Parse(text string) (Value, error) {
	value, err := s.Type.parse(text)
	if err != nil {
		return Value{}, err
	}
	if err := s.Check(value); err != nil {
		return Value{}, err
	}
	return value, nil
}

// Check reports why s does not allow v.
func (s Setting) Check(v Value) error {
	if v.kind != s.Type {
		return fmt.Errorf("%q is a %s; give a %s", v, v.kind, s.Type)
	}
	if len(s.Enum) > 0 && !slices.Contains(s.Enum, v) {
		return fmt.Errorf("%q is not allowed; use one of %s", v, list(s.Enum))
	}
	return nil
}

func (t SettingType) parse(text string) (Value, error) {
	switch t {
	case NumberSetting:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
			return Value{}, fmt.Errorf("%q is not a number; write one like 3 or 0.5", text)
		}
		return Value{t, number}, nil
	case BooleanSetting:
		word := strings.ToLower(strings.TrimSpace(text))
		if word != "true" && word != "false" {
			return Value{}, fmt.Errorf("%q is not a boolean; write true or false", text)
		}
		return Value{t, word == "true"}, nil
	default:
		return Value{StringSetting, text}, nil
	}
}

// A Value is a string, a number or a boolean. Values compare with ==, and
// their JSON is the plain scalar.
type Value struct {
	kind   SettingType
	scalar any // string, float64 or bool
}

// String returns v as an owner would type it.
func (v Value) String() string {
	if number, ok := v.scalar.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(v.scalar)
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.scalar) }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	var scalar any
	if err := json.Unmarshal(data, &scalar); err != nil {
		return err
	}
	switch scalar.(type) {
	case string:
		*v = Value{StringSetting, scalar}
	case float64:
		*v = Value{NumberSetting, scalar}
	case bool:
		*v = Value{BooleanSetting, scalar}
	default:
		return fmt.Errorf("%s is not a string, a number or a boolean", data)
	}
	return nil
}
