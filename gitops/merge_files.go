package gitops

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// A Preference says whose lines a merge keeps where the two sides conflict. The zero value settles nothing.
type Preference string

// The preferences.
const (
	Mine   Preference = "mine"
	Theirs Preference = "theirs"
)

// ParsePreference reads the value of --prefer, which may be empty.
func ParsePreference(typed string) (Preference, error) {
	if p := Preference(strings.ToLower(typed)); p == "" || p == Mine || p == Theirs {
		return p, nil
	}
	return "", refusal.New(refusal.InvalidRequest, "Write --prefer mine or --prefer theirs.")
}

func (p Preference) side() git.Side {
	return map[Preference]git.Side{Mine: git.Ours, Theirs: git.Theirs}[p]
}

// A FileConflict is a file that both sides of a merge changed, in ways that do not fit together.
type FileConflict struct {
	Path  string
	Lines []LineConflict
	whole string // what is wrong, if no lines can show it
}

// A LineConflict is what each side has made of the same lines.
type LineConflict struct {
	Line         int // 0 if it is not known
	Mine, Theirs []string
}

func fileConflicts(found []git.Conflict) (conflicts []FileConflict) {
	for _, c := range found {
		conflict := FileConflict{Path: c.Path, whole: "the two differ, and it cannot be merged by lines"}
		switch {
		case !c.Has(git.Ours) && !c.Has(git.Theirs):
			conflict.whole = "each side moved it elsewhere"
		case !c.Has(git.Ours):
			conflict.whole = "mine deleted or moved it, and theirs changed or added it"
		case !c.Has(git.Theirs):
			conflict.whole = "theirs deleted or moved it, and mine changed or added it"
		}
		for _, hunk := range c.Hunks {
			conflict.Lines = append(conflict.Lines, LineConflict{hunk.Line, hunk.Ours, hunk.Theirs})
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts
}

const howToSettle = "Repeat the command with --prefer mine or --prefer theirs, which settles only what conflicts " +
	"and keeps every other change of both sides."

// RefuseConflicts returns the refusal that shows conflicts. cause ends the sentence "Nothing was changed, because".
func RefuseConflicts(cause string, conflicts []FileConflict) error {
	const maxText = 6 << 10 // so that it fits a chat's message
	var text strings.Builder
	var unshown []string
	for _, conflict := range conflicts {
		path := oneLine(conflict.Path)
		var parts []string
		for _, lines := range conflict.Lines {
			place := path
			if lines.Line > 0 {
				place += fmt.Sprintf(", line %d", lines.Line)
			}
			parts = append(parts, place+":\n"+quoteSide("mine:  ", lines.Mine)+quoteSide("theirs:", lines.Theirs))
		}
		if len(parts) == 0 {
			parts = []string{path + ": " + conflict.whole + ".\n"}
		}
		for _, part := range parts {
			if text.Len() < maxText {
				text.WriteString(part)
			} else {
				unshown = append(unshown, path)
			}
		}
	}
	if n := len(unshown); n > 0 {
		fmt.Fprintf(&text, "%d more are not shown, in %s.\n", n, someOf(slices.Compact(unshown)))
	}
	return refusal.New(refusal.MergeConflict, "Nothing was changed, because %s.\n%s%s", cause, text.String(), howToSettle)
}

func quoteSide(label string, lines []string) string {
	const maxSide = 2 << 10
	if len(lines) == 0 {
		return "  " + label + " (nothing)\n"
	}
	var text strings.Builder
	for i, line := range lines {
		if text.Len() >= maxSide {
			fmt.Fprintf(&text, "  %s (and %d more lines)\n", label, len(lines)-i)
			break
		}
		if len(line) > maxSide { // at a space, because half a key would not be recognised and hidden
			line = line[:strings.LastIndexByte(line[:maxSide], ' ')+1] + "(the line goes on)"
		}
		fmt.Fprintf(&text, "  %s %s\n", label, oneLine(line))
	}
	return text.String()
}

// MergeFiles returns git's three-way merge of two versions of base, or else what conflicts.
func (l *Library) MergeFiles(
	ctx context.Context, base, mine, theirs skills.Files, prefer Preference,
) (merged skills.Files, conflicts []FileConflict, err error) {
	if base.Equal(mine) {
		return theirs, nil, nil
	} else if base.Equal(theirs) || mine.Equal(theirs) {
		return mine, nil, nil
	}
	err = l.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		objects := repo.NewObjects()
		defer objects.Close()
		var commits [3]git.ID
		for i, files := range []skills.Files{base, mine, theirs} {
			ref := fmt.Sprint("refs/heads/side", i)
			if err := repo.Import(ctx, ref, commits[0], ref, files); err != nil {
				return err
			}
			if commits[i], err = objects.Resolve(ref); err != nil {
				return err
			}
		}
		tree, found, err := repo.MergeCommits(ctx, repo.path("work"), commits[1], commits[2], prefer.side())
		if conflicts = fileConflicts(found); err != nil || len(conflicts) > 0 {
			return err
		}
		merged, err = skills.ReadUnits(git.FS{Store: objects, Root: tree}, ".")
		return err
	})
	return merged, conflicts, err
}

// MergesByLines reports whether git takes a file for text when it merges.
func MergesByLines(data []byte) bool {
	const examined = 8000
	return bytes.IndexByte(data[:min(examined, len(data))], 0) < 0
}
