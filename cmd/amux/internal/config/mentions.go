package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"amux/runtime/change"
	"amux/skills"
)

// Mentions lists every key that names an expert, except the bots' own, which Bots.Links has.
// It finds them by their type, so a new key cannot be forgotten here.
func (c Config) Mentions() (mentions []change.Mention) {
	findRefs(reflect.ValueOf(c), "", func(key string, ref skills.Ref) {
		if !ref.IsZero() && !strings.HasSuffix(key, ".profile") {
			mentions = append(mentions, change.Mention{Key: strings.TrimPrefix(key, "."), Expert: ref})
		}
	})
	slices.SortStableFunc(mentions, func(a, b change.Mention) int { return cmp.Compare(a.Key, b.Key) })
	return mentions
}

func findRefs(v reflect.Value, key string, found func(key string, ref skills.Ref)) {
	switch kind := v.Kind(); {
	case !v.IsValid():
	case v.Type() == reflect.TypeFor[skills.Ref]():
		// By its fields, since v may be unexported.
		found(key, skills.Ref{Namespace: skills.Namespace(v.FieldByName("Namespace").String()), Name: skills.Name(v.FieldByName("Name").String())})
	case kind == reflect.Pointer:
		findRefs(v.Elem(), key, found)
	case kind == reflect.Slice:
		for _, item := range v.Seq2() {
			findRefs(item, key, found)
		}
	case kind == reflect.Map:
		for name, item := range v.Seq2() {
			findRefs(item, fmt.Sprintf("%s.%v", key, name), found)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ",")
			findRefs(v.Field(i), strings.TrimSuffix(key+"."+name, "."), found)
		}
	}
}
