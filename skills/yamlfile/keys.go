package yamlfile

import (
	"fmt"
	"strings"
)

// UnknownKeyRemedy says what to do about a key that is not one of known.
func UnknownKeyRemedy(key string, known []string) string {
	if near, ok := nearest(key, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "remove it, or use one of " + strings.Join(known, ", ")
}

// nearest returns the known word that word is most likely a misspelling of.
func nearest(word string, known []string) (string, bool) {
	best, least := "", 3
	for _, candidate := range known {
		if len(word) > 2*len(candidate) {
			continue
		}
		if d := editDistance(strings.ToLower(word), candidate); d < least {
			best, least = candidate, d
		}
	}
	return best, best != ""
}

// editDistance is the Levenshtein distance between a and b, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
