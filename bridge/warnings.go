package bridge

import (
	"strings"

	"amux/runtime/turn"
	"amux/skills"
)

// warningLines words a preview's warnings. Many that differ only in their path share a line,
// so that they do not bury the others.
func warningLines(l Language, p turn.Preview) (lines []string) {
	const few, named = 3, 10
	paths := map[skills.Warning][]string{}
	var kinds []skills.Warning
	for _, warning := range p.Warnings {
		kind := skills.Warning{Code: warning.Code, Message: warning.Message}
		if paths[kind] == nil {
			kinds = append(kinds, kind)
		}
		paths[kind] = append(paths[kind], warning.Path)
	}
	for _, kind := range kinds {
		places := paths[kind]
		if len(places) > named {
			places = []string{l.Pick("%s and %d more", "%s 及另外 %d 处", strings.Join(places[:named], ", "), len(places)-named)}
		} else if len(places) > few {
			places = []string{strings.Join(places, ", ")}
		}
		for _, kind.Path = range places {
			lines = append(lines, l.Warning(kind))
		}
	}
	return lines
}
