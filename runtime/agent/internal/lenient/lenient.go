// Package lenient reads the parts of a model service's JSON that only describe an answer.
// Services and gateways spell them in many ways, and none is worth failing a turn for.
package lenient

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// An Int is a count, written as 10, 10.0, 1e1 or "10". Anything else leaves it unknown, which is the zero value.
type Int struct{ value *int }

// UnmarshalJSON never fails.
func (i *Int) UnmarshalJSON(data []byte) error {
	i.value = nil
	if n, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64); err == nil && 0 <= n && n <= math.MaxInt32 {
		i.value = new(int(math.Round(n)))
	}
	return nil
}

// ParseInt reads one JSON value, which may be absent.
func ParseInt(data json.RawMessage) (i Int) {
	_ = i.UnmarshalJSON(data)
	return i
}

// OrNil returns nil if the count is unknown.
func (i Int) OrNil() *int { return i.value }

// OrZero returns 0 if the count is unknown.
func (i Int) OrZero() int {
	if i.value == nil {
		return 0
	}
	return *i.value
}

// A Value holds as much of a T as the JSON has in the right shape.
type Value[T any] struct{ Value T }

// UnmarshalJSON never fails.
func (v *Value[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &v.Value) // it reads on past a part of the wrong type
	return nil
}
