package harness

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	register("[!] has [in LIST] MATCH...", 1, func(s *script, args []string) {
		list, args := qualifier(args, "in", "")
		if list == "" {
			s.expectMatch(s.printed(), args)
			return
		}
		matches, elements := s.matches(args), descend(s.printed(), list)
		if found := slices.ContainsFunc(elements, func(e any) bool { return allHold(matches, e) }); found == s.negate {
			s.Fatalf("found is %t among %.2000v", found, elements)
		}
	})
	register("keep VARIABLE FIELD", 2, func(s *script, args []string) {
		values := lookUp(s.printed(), args[1])
		if len(values) != 1 {
			s.Fatalf("%s has %d values, want 1", args[1], len(values))
		}
		s.Setenv(args[0], values[0])
	})
}

// print writes v to the script's stdout as JSON, for has and keep.
func (s *script) print(v any) {
	out := json.NewEncoder(s.Stdout())
	out.SetEscapeHTML(false)
	s.Check(out.Encode(v))
}

func (s *script) printed() (v any) {
	s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &v))
	return v
}

// A match is FIELD (it is there), FIELD=TEXT, FIELD=@FILE or FIELD~REGEXP.
// Where FIELD leads through a list, one element is enough.
type match struct {
	field   string
	accepts func(string) bool
}

func (s *script) matches(words []string) (matches []match) {
	for _, word := range words {
		switch at := strings.IndexAny(word, "=~"); {
		case at < 0:
			matches = append(matches, match{word, func(string) bool { return true }})
		case word[at] == '=':
			want := s.text(word[at+1:])
			matches = append(matches, match{word[:at], func(value string) bool { return value == want }})
		default:
			pattern, err := regexp.Compile("(?m)" + word[at+1:])
			s.Check(err)
			matches = append(matches, match{word[:at], pattern.MatchString})
		}
	}
	return matches
}

func (m match) holds(v any) bool { return slices.ContainsFunc(lookUp(v, m.field), m.accepts) }

func allHold(matches []match, v any) bool {
	return !slices.ContainsFunc(matches, func(m match) bool { return !m.holds(v) })
}

// expectMatch wants every one of words to hold for v; after !, none.
func (s *script) expectMatch(v any, words []string) {
	for i, m := range s.matches(words) {
		if held := m.holds(v); held == s.negate {
			s.Fatalf("%s is %t; found %.2000q", words[i], held, lookUp(v, m.field))
		}
	}
}

// text returns word, or the content of FILE for @FILE.
func (s *script) text(word string) string {
	if file, ok := strings.CutPrefix(word, "@"); ok {
		return s.ReadFile(file)
	}
	return word
}

// lookUp returns the values at a dotted path in decoded JSON, as text.
func lookUp(v any, path string) (values []string) {
	for _, value := range descend(v, path) {
		if number, ok := value.(float64); ok {
			value = strconv.FormatFloat(number, 'f', -1, 64)
		}
		values = append(values, fmt.Sprint(value))
	}
	return values
}

// descend follows a dotted path, through every element of each list on the way.
func descend(v any, path string) (values []any) {
	switch v := v.(type) {
	case nil:
		return nil
	case []any:
		for _, element := range v {
			values = append(values, descend(element, path)...)
		}
		return values
	case object:
		if key, rest, _ := strings.Cut(path, "."); key != "" {
			return descend(v[key], rest)
		}
	}
	if strings.Trim(path, ".") != "" {
		return nil
	}
	return []any{v}
}
