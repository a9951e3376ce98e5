package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/runtime/change"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
)

// summarize prints what an import adds and replaces, and what it leaves out.
func summarize(ctx context.Context, out *os.File, summary change.Imported) error {
	var lines []string
	list := func(title string, n int, names any) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf("%s (%d): %s", title, n, strings.Trim(fmt.Sprint(names), "[]")))
		}
	}
	list("Experts", len(summary.Experts), summary.Experts)
	list("Skills", len(summary.Skills), summary.Skills)
	list("Updated Skills", len(summary.Updated), summary.Updated)
	lines = append(lines, folded(summary.Skipped, func(s interop.Skip) (kind, path, line string) {
		return s.Reason, s.Path, "Skipped " + strings.Join(strings.Fields(s.Path+": "+s.Reason), " ")
	})...)
	lines = append(lines, folded(summary.Warnings, func(w skills.Warning) (kind, path, line string) {
		return string(w.Code), w.Path, bridge.English.Warning(w)
	})...)
	if summary.Diff != "" {
		preview := bridge.Event{Post: turn.Preview{Diff: summary.Diff}, Text: "What the import changes:"}
		if _, err := terminal.NewPrinter(out).Show(ctx, preview); err != nil {
			return err
		}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, terminal.Visible(line)); err != nil {
			return err
		}
	}
	return nil
}

// folded returns a line for each item, but only one for many of a kind, so that a common kind
// does not hide a rare one.
func folded[T any](items []T, describe func(T) (kind, path, line string)) (lines []string) {
	const few = 3
	type group struct{ paths, lines []string }
	var groups []*group
	byKind := map[string]*group{}
	for _, item := range items {
		kind, path, line := describe(item)
		if byKind[kind] == nil {
			byKind[kind] = &group{}
			groups = append(groups, byKind[kind])
		}
		g := byKind[kind]
		g.paths, g.lines = append(g.paths, path), append(g.lines, line)
	}
	for _, g := range groups {
		if len(g.lines) <= few {
			lines = append(lines, g.lines...)
			continue
		}
		others := strings.Join(strings.Fields(strings.Join(g.paths[1:few+1], ", ")), " ")
		lines = append(lines, fmt.Sprintf("%s (and %d more of this kind, such as %s; --json lists them)", g.lines[0], len(g.lines)-1, others))
	}
	return lines
}
