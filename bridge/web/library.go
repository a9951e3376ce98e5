package web

import (
	"slices"
	"strings"

	"amux/bridge/web/page"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/skills"
)

// A libraryView is one of the lists of the library. Each page fills what it shows.
type libraryView struct {
	Tab, Query string

	Experts     page.List[experts.Expert]
	OnlyBuiltin bool
	Skills      page.List[experts.Skill]
	Matches     page.List[match]
	More        bool
	Sources     page.List[change.UpstreamStatus]
}

// A match is a line that a search found, with a link to its file.
type match struct {
	experts.Match

	Link string
}

func (s *server) experts(r *request) error {
	all, err := s.Services.Catalog.Experts(r.Context(), r.owner)
	if err != nil {
		return err
	}
	all = experts.ForPeople(all)
	return r.show(r.Pick("Library", "专家库"), "experts", libraryView{
		Tab: "experts", Experts: page.Of(all, r.URL, "page"), OnlyBuiltin: len(all) == 0 || all[0].Ref.Namespace != skills.Local,
	})
}

func (s *server) skills(r *request) error {
	all, err := s.Services.Catalog.Skills(r.Context(), r.owner)
	if err != nil {
		return err
	}
	return r.show("Skills", "skills", libraryView{Tab: "skills", Skills: page.Of(all, r.URL, "page")})
}

// search finds experts and Skills by their names and descriptions, and the lines that /search does.
func (s *server) search(r *request) error {
	query := strings.TrimSpace(r.FormValue("q"))
	if query == "" {
		return r.redirect("/library")
	}
	found, err := s.Services.Catalog.Search(r.Context(), r.owner, query)
	if err != nil {
		return err
	}
	all, err := s.Services.Catalog.List(r.Context(), r.owner)
	if err != nil {
		return err
	}
	lacks := func(name skills.Name, description string) bool {
		return !strings.Contains(strings.ToLower(string(name)+"\n"+description), strings.ToLower(query))
	}
	all.Experts = slices.DeleteFunc(all.Experts, func(e experts.Expert) bool { return lacks(e.Ref.Name, e.Description) })
	all.Skills = slices.DeleteFunc(all.Skills, func(s experts.Skill) bool { return lacks(s.Name, s.Description) })
	var matches []match
	for _, m := range found.Found {
		matches = append(matches, match{m, sourceLink(m.Path)})
	}
	return r.show(r.Pick("Search", "搜索"), "search", libraryView{
		Query: query, Experts: page.Of(all.Experts, r.URL, "experts"), Skills: page.Of(all.Skills, r.URL, "skills"),
		Matches: page.Of(matches, r.URL, "page"), More: found.More,
	})
}

// sourceLink leads to a file of the local Pack, if it belongs to an expert or a Skill.
func sourceLink(path string) string {
	unit, _ := skills.UnitOf(path)
	item := experts.Item{}
	if name, ok := unit.Profile(); ok {
		item.Expert = name.Local()
	} else if item.Skill, ok = unit.Skill(); !ok {
		return ""
	}
	return page.Link("/library/"+item.String(), "file", path, "view", "source")
}

func (s *server) upstream(r *request) error {
	sources, err := s.Services.Pipeline.Upstream(r.Context(), r.owner, false)
	if err != nil {
		return err
	}
	current := func(s change.UpstreamStatus) bool { return !s.Behind && s.Error == "" }
	slices.SortStableFunc(sources, func(a, b change.UpstreamStatus) int { return falseFirst(current(a), current(b)) })
	return r.show(r.Pick("Upstream", "上游"), "upstream", libraryView{Tab: "upstream", Sources: page.Of(sources, r.URL, "page")})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
