package skills

import (
	"fmt"
	"strings"
)

// A Report is everything that the Contract has to say about a Pack.
type Report struct {
	Findings []Finding `json:"findings"`
	Warnings []Warning `json:"warnings"`
}

// OK reports whether the Pack keeps the Contract. Warnings do not count.
func (r Report) OK() bool { return len(r.Findings) == 0 }

// A Finding is one breach of the Contract. Its message includes the remedy.
type Finding struct {
	Path    string `json:"path"`
	Line    int    `json:"line"` // 0 if it concerns the whole file
	Message string `json:"message"`
}

func (f Finding) String() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %s", f.Path, f.Message)
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message)
}

// A WarningCode is the stable name of a kind of Warning.
type WarningCode string

// A Warning is something that is allowed, but that the owner should know of.
type Warning struct {
	Code    WarningCode `json:"code"`
	Path    string      `json:"path"`
	Message string      `json:"message"`
}

// list joins items for a message.
func list[T any](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}
