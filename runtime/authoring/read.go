package authoring

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A Moment pins both Packs, so that the pages of one read agree. The zero Moment is now.
type Moment struct{ Local, Builtin gitops.Revision }

// A Selection says what to read. With nothing set, it is the catalog.
type Selection struct {
	Action Action
	Target skills.Ref
	Source skills.Ref
	Paths  []string // files or folders; the default is the expert's own
	At     Moment
}

func (s Selection) check() error {
	if !s.Target.IsZero() && s.Target.Namespace != skills.Local || !s.Source.IsZero() && s.Source.Namespace != skills.Builtin {
		return refusal.New(refusal.InvalidRequest, "Name a local expert in target_ref, or a builtin one in source_ref.")
	}
	return nil
}

// A Reading is the catalog, or the files that a patch would apply to.
type Reading struct {
	At      Moment
	Experts []Expert
	Skills  []skills.Name
	Files   []Entry
	// Labels and Provenance are those of the expert that was named.
	Labels     skills.Labels
	Provenance Provenance
}

// An Entry is a file of a Reading.
type Entry struct {
	Path string
	// Wanted says that the reader is given its content, and not just its name.
	Wanted bool
	from   fs.FS
}

// Read returns the file's bytes.
func (e Entry) Read() ([]byte, error) { return fs.ReadFile(e.from, e.Path) }

// Read shows a Session's agent the library.
func (e *Editor) Read(ctx context.Context, caller turn.Caller, s Selection) (Reading, error) {
	return within(ctx, e, caller, func(ctx context.Context, r *round) (Reading, error) {
		return e.read(ctx, caller, agentOf(r.desk), s)
	})
}

func (e *Editor) read(ctx context.Context, caller turn.Caller, reader author, s Selection) (Reading, error) {
	if err := s.check(); err != nil {
		return Reading{}, err
	}
	local, err := e.packAt(ctx, skills.Local, s.At.Local)
	if err != nil {
		return Reading{}, err
	}
	builtin, err := e.packAt(ctx, skills.Builtin, s.At.Builtin)
	if err != nil {
		return Reading{}, err
	}
	reading := Reading{At: Moment{local.Revision, builtin.Revision}}
	if s.Target.IsZero() && s.Source.IsZero() && len(s.Paths) == 0 {
		reading.Experts = append(local.catalog(caller, reader), builtin.catalog(caller, reader)...)
		for _, skill := range local.Pack.Skills() {
			if reader.mayRead(caller, local.labels(skills.SkillUnit(skill.Name))) == nil {
				reading.Skills = append(reading.Skills, skill.Name)
			}
		}
		return reading, nil
	}
	reading.Labels = local.labels(unitsOf(local.View, s.Target.Name)...).With(builtin.labels(unitsOf(builtin.View, s.Source.Name)...))
	if err := reader.mayRead(caller, reading.Labels); err != nil {
		return Reading{}, err
	}
	from, err := s.shelf(local, builtin)
	if err != nil {
		return Reading{}, err
	}
	if reading.Provenance, err = e.provenanceOf(ctx, local.View, s); err != nil {
		return Reading{}, err
	}
	reading.Files, err = from.entries(s.Paths, func(labels skills.Labels) error { return reader.mayRead(caller, labels) })
	return reading, err
}

// A shelf is a Pack as a patch for one expert would find it.
type shelf struct {
	pack  pack
	added fs.FS         // the template, or a fork's copy
	own   []skills.Unit // the expert's Profile and Skills
}

func (s Selection) shelf(local, builtin pack) (shelf, error) {
	view, ref := local, s.Target
	switch {
	case s.Target.IsZero() && s.Source.IsZero():
		return shelf{pack: local}, nil
	case s.Target.IsZero():
		view, ref = builtin, s.Source
	default:
		added, err := Request{Action: s.Action, Target: s.Target, Source: s.Source}.start(local.View, builtin.View)
		if err != nil || added != nil {
			return shelf{local, added.FS(), added.Units()}, err
		}
	}
	expert, err := view.Snapshot(ref)
	if err != nil {
		return shelf{}, err
	}
	return shelf{pack: view, own: expert.Profile.Units()}, nil
}

// entries lists the files under paths, or the expert's own if there are none.
func (s shelf) entries(paths []string, mayRead func(skills.Labels) error) ([]Entry, error) {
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
		if err := mayRead(s.pack.labels(unit)); err != nil {
			return nil, err
		}
		from := s.pack.FS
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

// unitOf returns the Unit of a file or folder that may be read from this shelf.
func (s shelf) unitOf(name string) (skills.Unit, error) {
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
