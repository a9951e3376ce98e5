package model

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Services and gateways spell the JSON that only describes an answer in many ways, and none
// is worth failing a turn for.

// A lenientInt is a count, written as 10, 10.0, 1e1 or "10". Anything else leaves it unknown, which is the zero value.
type lenientInt struct{ value *int }

// UnmarshalJSON never fails.
func (i *lenientInt) UnmarshalJSON(data []byte) error {
	i.value = nil
	if n, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64); err == nil && 0 <= n && n <= math.MaxInt32 {
		i.value = new(int(math.Round(n)))
	}
	return nil
}

// parseInt reads one JSON value, which may be absent.
func parseInt(data json.RawMessage) (i lenientInt) {
	_ = i.UnmarshalJSON(data)
	return i
}

// orNil returns nil if the count is unknown.
func (i lenientInt) orNil() *int { return i.value }

// orZero returns 0 if the count is unknown.
func (i lenientInt) orZero() int {
	if i.value == nil {
		return 0
	}
	return *i.value
}

// A lenient holds as much of a T as the JSON has in the right shape.
type lenient[T any] struct{ Value T }

// UnmarshalJSON never fails.
func (v *lenient[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &v.Value) // it reads on past a part of the wrong type
	return nil
}
