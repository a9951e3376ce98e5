// Package spelling finds the word that somebody probably meant.
package spelling

import "strings"

// Nearest returns the known word that word is most likely a misspelling of.
func Nearest(word string, known []string) (string, bool) {
	typed := []rune(strings.ToLower(word))
	best, least := "", 3
	for _, candidate := range known {
		meant := []rune(strings.ToLower(candidate))
		if len(typed) > 2*len(meant) || max(len(typed)-len(meant), len(meant)-len(typed)) >= least {
			continue
		}
		// Replacing every character makes another word, however short.
		if d := editDistance(typed, meant); d < least && d < max(len(typed), len(meant)) {
			best, least = candidate, d
		}
	}
	return best, best != ""
}

// editDistance is the Levenshtein distance between a and b.
func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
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
