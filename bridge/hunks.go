package bridge

import (
	"fmt"
	"strings"

	"amux/gitops"
	"amux/runtime/turn"
)

// Hunks numbers a preview's hunks, a line for each, unless there is nothing to choose among. A chat shows that
// between the diff and the Footer. In a long list the later ones share a line for each file, so that it fits on a card.
func (e Event) Hunks() string {
	const singly, mostLines = 40, 60
	p, _ := e.Post.(turn.Preview)
	l, hunks := e.Language, p.Hunks()
	if len(hunks) < 2 || !p.Divisible {
		return ""
	}
	lines := []string{l.Pick("To take only a part, send /drop or /keep with numbers or paths, as in /drop 2",
		"如只要其中一部分，请发送 /drop 或 /keep 加编号或路径，例如 /drop 2")}
	for len(hunks) > 0 && len(lines) <= mostLines {
		first, n := hunks[0], 1
		for first.Number > singly && n < len(hunks) && hunks[n].Path == first.Path {
			n++
		}
		if n == 1 {
			lines = append(lines, hunkLine(first))
		} else {
			lines = append(lines, fmt.Sprintf("[%d-%d] %s", first.Number, first.Number+n-1, first.Path))
		}
		hunks = hunks[n:]
	}
	if len(hunks) > 0 {
		lines = append(lines, l.Pick("[%d-%d] the rest, in the order of the diff", "[%d-%d] 其余部分，顺序与 diff 相同",
			hunks[0].Number, hunks[len(hunks)-1].Number))
	}
	return strings.Join(lines, "\n")
}

// hunkLine quotes what it takes from the file, so that this cannot pass for amux's words.
func hunkLine(h gitops.Hunk) string {
	const longest = 24
	line := fmt.Sprintf("[%d] %s", h.Number, h.Path)
	if ranges, _, ok := strings.Cut(h.Header, " @@"); ok {
		line += " " + ranges + " @@"
	}
	if start := []rune(strings.TrimSpace(h.FirstChange)); len(start) > longest {
		line += fmt.Sprintf(" %q", string(start[:longest-1])+"…")
	} else if len(start) > 0 {
		line += fmt.Sprintf(" %q", string(start))
	}
	return line
}
