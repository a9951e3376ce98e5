package config

import (
	"reflect"
	"slices"
	"testing"

	"amux/skills"
)

func TestEveryRefInTheConfigIsFoundUnderItsKey(t *testing.T) {
	ref := skills.Name("dba").Local()
	type list struct{ refs []skills.Ref }
	type section struct {
		Experts *list `yaml:"experts,omitempty"`
	}
	config := struct {
		Section section            `yaml:",inline"`
		Named   map[string]section `yaml:"named"`
	}{section{&list{[]skills.Ref{ref}}}, map[string]section{"a": {&list{[]skills.Ref{ref}}}, "b": {}}}
	var keys []string
	findRefs(reflect.ValueOf(config), "", func(key string, found skills.Ref) { keys = append(keys, key+" "+found.String()) })
	if want := []string{".experts local/dba", ".named.a.experts local/dba"}; !slices.Equal(keys, want) {
		t.Errorf("found %q, want %q", keys, want)
	}
}
