package patch

import (
	"slices"
	"strings"
	"unicode"
)

// A miss pairs an old line of a hunk with the line of the file that is in its place. That
// position may be just outside the file.
type miss struct {
	step step
	at   int
}

// nearest finds the likeliest place for a hunk that matches nowhere, and the line that fails
// to match there. It is used only for error messages, and takes linear time.
func (b *body) nearest(file *text) miss {
	old := slices.DeleteFunc(slices.Clone(b.steps), func(s step) bool { return s.op == '+' })
	if len(old) == 0 {
		return miss{step{index: int32(b.rest - b.empties), op: ' '}, min(max(b.start.old-1, 0), file.len())}
	}
	stated := max(b.start.old-1, 0)
	at, ok := likeliestStart(file, old, stated)
	if !ok {
		i := max(slices.IndexFunc(old, func(s step) bool { return trimEnd(s.text) != "" }), 0)
		return miss{old[i], mostAlike(file, old[i].text, stated+i)}
	}

	// A missing or extra line shifts every line on one side of it, so the faulty line is next to
	// the longest run that matches.
	var run, longest, end int
	for i, s := range old {
		if line := at + i; line < 0 || line >= file.len() || looseForm(file.line(line)) != looseForm(s.text) {
			run = 0
		} else if run++; run > longest {
			longest, end = run, i+1
		}
	}
	i := end
	if end > longest {
		i = end - longest - 1
	}
	return miss{old[i], min(max(at+i, -1), file.len())}
}

// likeliestStart guesses where old starts in the file. Each line of the file that resembles a
// line of old votes for one position. The result may be negative.
func likeliestStart(file *text, old []step, stated int) (int, bool) {
	const maxRepeats = 4 // limits how many votes one line casts
	where := map[string][]int{}
	var key []byte
	for i, s := range old {
		if key = gist(key[:0], s.text); len(key) > 0 && len(where[string(key)]) < maxRepeats {
			where[string(key)] = append(where[string(key)], i)
		}
	}
	votes := make([]int32, len(old)+file.len())
	for line := range file.len() {
		key = gist(key[:0], file.line(line))
		for _, i := range where[string(key)] {
			votes[len(old)+line-i]++
		}
	}
	best := bestNear(len(votes), len(old)+stated, func(i int) float64 { return float64(votes[i]) })
	return best - len(old), votes[best] > 0
}

// gist appends the letters and digits of line in lower case, since a misquoted line usually
// keeps those. If there are none, it appends the line itself.
func gist(key []byte, line string) []byte {
	for _, r := range line {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			key = append(key, string(unicode.ToLower(r))...)
		}
	}
	if len(key) == 0 {
		return append(key, strings.TrimSpace(line)...)
	}
	return key
}

// mostAlike returns the line of the file that shares the most byte pairs with want, relative
// to their lengths.
func mostAlike(file *text, want string, stated int) int {
	pairs := make([]bool, 1<<16)
	pair := func(s string, i int) int { return int(s[i-1])<<8 | int(s[i]) }
	for i := 1; i < len(want); i++ {
		pairs[pair(want, i)] = true
	}
	return bestNear(file.len(), stated, func(n int) float64 {
		line, shared := file.line(n), 0
		for i := 1; i < len(line); i++ {
			if pairs[pair(line, i)] {
				shared++
			}
		}
		return float64(min(shared, len(want))) / float64(len(line)+len(want)+1)
	})
}

// bestNear returns the index below n with the highest score; of equals, the
// one closest to near.
func bestNear(n, near int, score func(int) float64) int {
	distance := func(i int) int { return max(i-near, near-i) }
	best, high := 0, -1.0
	for i := range n {
		if s := score(i); s > high || s == high && distance(i) < distance(best) {
			best, high = i, s
		}
	}
	return best
}
