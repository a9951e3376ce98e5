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

// A Reading is the catalog, or the files that a patch would apply to.
type Reading struct {
	At      Moment
	Experts []Expert
	Skills  []skills.Name
	Files   []Entry
	// Provenance is that of the expert whose files they are.
	Provenance Provenance
}

// An Expert is one line of the catalog.
type Expert struct {
	Ref         skills.Ref `json:"ref"`
	Description string     `json:"description"`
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

// Read shows an agent the library.
func (e *Editor) Read(ctx context.Context, caller turn.Caller, s Selection) (Reading, error) {
	return within(ctx, e, caller, func(ctx context.Context, _ *round) (Reading, error) {
		local, err := e.viewAt(ctx, skills.Local, s.At.Local)
		if err != nil {
			return Reading{}, err
		}
		builtin, err := e.viewAt(ctx, skills.Builtin, s.At.Builtin)
		if err != nil {
			return Reading{}, err
		}
		reading := Reading{At: Moment{local.Revision, builtin.Revision}}
		if s.Target.IsZero() && s.Source.IsZero() && len(s.Paths) == 0 {
			reading.Experts = catalog(local, builtin)
			for _, skill := range local.Pack.Skills() {
				reading.Skills = append(reading.Skills, skill.Name)
			}
			return reading, nil
		}
		from, err := s.shelf(local, builtin)
		if err != nil {
			return Reading{}, err
		}
		if reading.Provenance, err = e.provenanceOf(ctx, local, s); err != nil {
			return Reading{}, err
		}
		reading.Files, err = from.entries(s.Paths)
		return reading, err
	})
}

// Experts lists the experts of both Packs, the local ones first.
func (e *Editor) Experts(ctx context.Context) ([]Expert, error) {
	local, err := e.library.Current(ctx, skills.Local)
	if err != nil {
		return nil, err
	}
	builtin, err := e.library.Current(ctx, skills.Builtin)
	if err != nil {
		return nil, err
	}
	return catalog(local, builtin), nil
}

func catalog(local, builtin *gitops.View) []Expert {
	var experts []Expert
	for _, profile := range local.Pack.Profiles() {
		experts = append(experts, Expert{skills.Ref{Namespace: skills.Local, Name: profile.Name}, profile.Description})
	}
	for _, profile := range builtin.Pack.Profiles() {
		experts = append(experts, Expert{skills.Ref{Namespace: skills.Builtin, Name: profile.Name}, profile.Description})
	}
	return experts
}

func (e *Editor) viewAt(ctx context.Context, namespace skills.Namespace, revision gitops.Revision) (*gitops.View, error) {
	if revision == "" {
		return e.library.Current(ctx, namespace)
	}
	return e.library.At(ctx, namespace, revision)
}

// A shelf is a Pack as a patch for one expert would find it.
type shelf struct {
	pack  fs.FS
	added fs.FS         // the template, or a fork's copy
	own   []skills.Unit // the expert's Profile and Skills
}

func (s Selection) shelf(local, builtin *gitops.View) (shelf, error) {
	view, ref := local, s.Target
	switch {
	case s.Target.IsZero() && s.Source.IsZero():
		return shelf{pack: local.FS}, nil
	case s.Target.IsZero() && s.Source.Namespace == skills.Builtin:
		view, ref = builtin, s.Source
	case s.Target.Namespace != skills.Local:
		return shelf{}, refusal.New(refusal.InvalidRequest, "Name a local expert in target_ref, or a builtin one in source_ref.")
	default:
		added, err := Request{Action: s.Action, Target: s.Target, Source: s.Source}.start(local, builtin)
		if err != nil || added != nil {
			return shelf{local.FS, added.FS(), added.Units()}, err
		}
	}
	expert, err := view.Snapshot(ref)
	if err != nil {
		return shelf{}, err
	}
	return shelf{pack: view.FS, own: expert.Profile.Units()}, nil
}

// entries lists the files under paths, or the expert's own if there are none.
func (s shelf) entries(paths []string) ([]Entry, error) {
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
		from := s.pack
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
