package yamlfile

import (
	"fmt"
	"strings"

	"amux/skills/spelling"
)

// UnknownKeyRemedy says what to do about a key that is not one of known.
func UnknownKeyRemedy(key string, known []string) string {
	if near, ok := spelling.Nearest(key, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "remove it, or use one of " + strings.Join(known, ", ")
}
