package experts

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/bom"
)

const (
	// maxMatches is the most that one search returns.
	maxMatches = 100
	// matchContext is how many characters of a line are kept on each side of what was found.
	matchContext = 150
)

// A Match is a line that holds what was searched for.
type Match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Text is the line. An ellipsis marks where a long one was cut.
	Text string `json:"text"`
	// Experts are those that the file is part of.
	Experts []skills.Ref `json:"experts"`
}

// Matches are the result of a search, in the order of their paths.
type Matches struct {
	Found []Match // never nil
	// More says that the search stopped before it had found them all.
	More bool
}

// Search returns to an owner the lines of the local Pack that hold text, in any letter case.
// It leaves out whatever the caller's chat may not see.
func (c *Catalog) Search(ctx context.Context, caller turn.Caller, text string) (Matches, error) {
	if err := caller.Authorize(); err != nil {
		return Matches{}, err
	}
	now, err := ViewAt(ctx, c.Library, skills.Local, "")
	if err != nil {
		return Matches{}, err
	}
	return c.search(ctx, now, text, nil, caller.MaySee)
}

// search looks under paths, or everywhere. A line that may not be read does not
// count towards the limit either, so the result gives away nothing of it.
func (c *Catalog) search(
	ctx context.Context, view View, text string, paths []string, mayRead func(skills.Labels) error,
) (Matches, error) {
	matches := Matches{Found: []Match{}}
	hideKeys := c.Keys.Hider("")
	hidden := func(expert skills.Name) bool {
		return mayRead(view.Labels(UnitsOf(view.View, expert)...)) != nil
	}
	err := c.Library.Search(ctx, view.Revision, text, paths, func(line gitops.Line) bool {
		unit, inUnit := skills.UnitOf(line.Path)
		profile, isProfile := unit.Profile()
		if !inUnit || mayRead(view.Labels(unit)) != nil || isProfile && hidden(profile) || !skills.IsText([]byte(line.Text)) {
			return true
		}
		if matches.More = len(matches.Found) == maxMatches; matches.More {
			return false
		}
		match := Match{Path: line.Path, Line: line.Number, Text: around(text, hideKeys(bom.Trim(line.Text))), Experts: []skills.Ref{}}
		if skill, isSkill := unit.Skill(); isSkill {
			for _, user := range slices.DeleteFunc(view.Pack.Users(skill), hidden) {
				match.Experts = append(match.Experts, user.Local())
			}
		} else if isProfile {
			match.Experts = append(match.Experts, profile.Local())
		}
		matches.Found = append(matches.Found, match)
		return true
	})
	return matches, err
}

// around returns the part of a line that is near the first place where it holds text.
func around(text, line string) string {
	if utf8.RuneCountInString(line) <= 2*matchContext {
		return line
	}
	at := regexp.MustCompile("(?i)" + regexp.QuoteMeta(text)).FindStringIndex(line)
	if at == nil { // text is the byte order mark, or part of a key
		at = []int{0, 0}
	}
	var kept strings.Builder
	before, after := []rune(line[:at[0]]), []rune(line[at[1]:])
	if len(before) > matchContext {
		kept.WriteString("…")
	}
	kept.WriteString(string(before[max(0, len(before)-matchContext):]) + line[at[0]:at[1]] + string(after[:min(len(after),
		matchContext)]))
	if len(after) > matchContext {
		kept.WriteString("…")
	}
	return kept.String()
}

// searchIn answers the Query of a Selection, and names those of its Paths that do not exist.
func (c *Catalog) searchIn(
	ctx context.Context, in scope, s Selection, mayRead func(skills.Labels) error,
) (_ *Matches, missing []string, err error) {
	var paths []string
	if len(s.Paths) == 0 {
		for _, unit := range in.own {
			paths = append(paths, string(unit))
		}
	} else if _, missing, err = in.entries(s.Paths, mayRead); err != nil {
		return nil, nil, err
	}
	for _, name := range s.Paths {
		paths = append(paths, path.Clean(name))
	}
	matches, err := c.search(ctx, in.view, s.Query, paths, mayRead)
	return &matches, missing, err
}
