package skills

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const maxNameLength = 64

// A Name names a Profile, a Skill or a label: 1 to 64 lower-case or caseless
// letters, digits and hyphens. It is always safe as one element of a path.
type Name string

// ParseName checks s against the rule for names.
func ParseName(s string) (Name, error) {
	length := utf8.RuneCountInString(s)
	if length == 0 || length > maxNameLength || strings.ContainsFunc(s, outsideName) {
		return "", fmt.Errorf("%q is not a valid name; use 1 to %d lower-case letters, digits and hyphens", s, maxNameLength)
	}
	return Name(s), nil
}

func outsideName(r rune) bool {
	return r != '-' && !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Lm, unicode.Nd)
}

// A Namespace is the part of a Ref that says which Pack holds the expert.
type Namespace string

// The two Packs that every installation has.
const (
	Local   Namespace = "local"
	Builtin Namespace = "builtin"
)

const candidatePrefix, candidateSuffix = "local-eval-", "-dev"

// CandidateNamespace is the hidden namespace of the evaluation candidate id.
func CandidateNamespace(id string) Namespace {
	return Namespace(candidatePrefix + id + candidateSuffix)
}

// IsCandidate reports whether n holds an evaluation candidate.
func (n Namespace) IsCandidate() bool {
	_, err := ParseName(string(n))
	return err == nil && strings.HasPrefix(string(n), candidatePrefix) && strings.HasSuffix(string(n), candidateSuffix)
}

// A Ref names an expert, as in local/reviewer. The zero Ref names none.
type Ref struct {
	Namespace Namespace
	Name      Name
}

// ParseRef reads local/NAME, builtin/NAME or a candidate's ref.
func ParseRef(s string) (Ref, error) {
	head, tail, _ := strings.Cut(s, "/")
	namespace := Namespace(head)
	if namespace != Local && namespace != Builtin && !namespace.IsCandidate() {
		return Ref{}, fmt.Errorf("%q does not name an expert; write local/NAME or builtin/NAME", s)
	}
	name, err := ParseName(tail)
	if err != nil {
		return Ref{}, err
	}
	return Ref{namespace, name}, nil
}

// IsZero reports whether r names no expert.
func (r Ref) IsZero() bool { return r == Ref{} }

func (r Ref) String() string {
	if r.IsZero() {
		return ""
	}
	return string(r.Namespace) + "/" + string(r.Name)
}

// MarshalText implements encoding.TextMarshaler.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is the zero Ref.
func (r *Ref) UnmarshalText(text []byte) (err error) {
	*r = Ref{}
	if len(text) > 0 {
		*r, err = ParseRef(string(text))
	}
	return err
}

// Local returns the ref of the local expert with this name.
func (n Name) Local() Ref { return Ref{Namespace: Local, Name: n} }

// runByAmux names the builtin experts that amux runs for its own work.
var runByAmux = []Name{"expert-author", "grader", "improver", "judge"}

// RunByAmux reports whether r is a builtin expert that amux runs for its own
// work, such as judging a comparison, and that is not meant for people to talk to.
func (r Ref) RunByAmux() bool { return r.Namespace == Builtin && slices.Contains(runByAmux, r.Name) }

// NameFrom converts text to the nearest valid Name: "My_Notes" gives my-notes. It reports
// false if text has no letter or digit.
func NameFrom(text string) (Name, bool) {
	if name, err := ParseName(text); err == nil {
		return name, true
	}
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), func(r rune) bool { return r == '-' || outsideName(r) })
	letters := []rune(strings.Join(words, "-"))
	name := strings.TrimRight(string(letters[:min(len(letters), maxNameLength)]), "-")
	return Name(name), name != ""
}
