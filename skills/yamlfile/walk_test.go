package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
)

func TestBothWaysOfWalkingFindEveryFault(t *testing.T) {
	type schema struct {
		Names []string `yaml:"names"`
		Count int      `yaml:"count"`
	}
	root, err := Parse([]byte("nmes: [a]\nnames: secret\ncount:\n"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	w := Walker{Report: func(line int, message string) { got = append(got, fmt.Sprint(line, ": ", message)) }}
	top := NewField("", root.Line, root)
	w.Items(w.Keys(top, "names", "count")["names"])
	w.Check(top, reflect.TypeFor[schema]())
	want := []string{
		`1: unknown key "nmes"; did you mean "names"?`,
		`2: names must be a list; write "names: [one, another]"`,
		`1: unknown key "nmes"; did you mean "names"?`,
		`2: write names as a list, such as [a, b]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
