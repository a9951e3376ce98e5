package experts

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"amux/gitops/refusal"
	"amux/skills"
)

// A scope is a Pack as a patch for one expert would find it.
type scope struct {
	view  View
	added fs.FS         // the template, or a fork's copy
	own   []skills.Unit // the expert's Profile and Skills
}

func (s Selection) scope(local, builtin View) (scope, error) {
	view, ref := local, s.Target
	switch {
	case s.Target.IsZero() && s.Source.IsZero():
		return scope{view: local}, nil
	case s.Target.IsZero():
		view, ref = builtin, s.Source
	default:
		added, err := s.Action.StartFiles(s.Target, s.Source, local.View, builtin.View)
		if err != nil || added != nil {
			return scope{local, added.FS(), added.Units()}, err
		}
	}
	expert, err := view.Snapshot(ref)
	if err != nil {
		return scope{}, err
	}
	return scope{view: view, own: expert.Profile.Units()}, nil
}

// entries lists the files under paths, or the expert's own if there are none.
func (s scope) entries(paths []string, mayRead func(skills.Labels) error) ([]Entry, error) {
	selected := len(paths) > 0
	if !selected {
		paths = []string{string(skills.ManifestUnit)}
		for _, unit := range s.own {
			paths = append(paths, string(unit))
		}
	}
	var entries []Entry
	listed := map[string]bool{}
	for _, root := range paths {
		root = path.Clean(root)
		unit, err := s.unitOf(root)
		if err != nil {
			return nil, err
		}
		if err := mayRead(s.view.Labels(unit)); err != nil {
			return nil, err
		}
		from := s.view.FS
		if s.added != nil && slices.Contains(s.own, unit) {
			from = s.added
		}
		_, inSkill := unit.Skill()
		err = fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !listed[name] {
				listed[name] = true
				entries = append(entries, Entry{name, selected || !inSkill || name == string(unit)+"/SKILL.md", from})
			}
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, refusal.New(refusal.NotFound, "There is no %s. Read without paths to see which files there are.", root)
		} else if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// unitOf returns the Unit of a file or folder that may be read in this scope.
func (s scope) unitOf(name string) (skills.Unit, error) {
	unit, ok := skills.UnitOf(name)
	if !ok {
		unit, ok = skills.UnitOf(name + "/file")
	}
	if _, isProfile := unit.Profile(); !ok || !fs.ValidPath(name) || isProfile && !slices.Contains(s.own, unit) {
		return "", refusal.New(refusal.ForbiddenPath,
			"%q cannot be read here. A path is pack.yaml, or is in skills/NAME/ or in the folder of the expert that target_ref names.", name)
	}
	return unit, nil
}
