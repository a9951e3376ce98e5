package bridge

// A Language is one that amux speaks.
type Language int

// The languages.
const (
	English Language = iota
	Chinese
)

// Pick returns the wording for l.
func (l Language) Pick(english, chinese string) string {
	if l == Chinese {
		return chinese
	}
	return english
}
