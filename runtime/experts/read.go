package experts

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Revisions pin both Packs, so that the pages of one read agree. The zero value means now.
type Revisions struct{ Local, Builtin gitops.Revision }

// A Selection says what to read. With nothing set, it is the catalog.
type Selection struct {
	Action Action
	Target skills.Ref
	Also   Also
	Source skills.Ref
	Paths  []string // files or folders; the default is the expert's own
	At     Revisions
	// Revision reads the local Pack as it was: at a commit's id, or a number from the Target's History.
	Revision string
	// Query searches for a text, in the Paths, or else the Target, or else the whole local Pack.
	Query string
}

func (s Selection) check() error {
	var problem string
	switch forks := s.Action == Fork; {
	case !s.Target.IsZero() && s.Target.Namespace != skills.Local, !s.Source.IsZero() &&
		s.Source.Namespace != skills.Builtin && !forks:
		problem = "Name a local expert in target_ref, or a builtin one in source_ref."
	case (s.Query != "" || s.Revision != "") && (!s.Source.IsZero() || s.Action == Create):
		problem = "query and revision are for the local experts that exist. Leave out operation and source_ref."
	case s.Revision != "" && len(s.Also) > 0:
		problem = "revision is for one expert. Leave out also_refs."
	default:
		return nil
	}
	return refusal.New(refusal.InvalidRequest, "%s", problem)
}

// A Reading is the catalog, or the files that a patch would apply to.
type Reading struct {
	At      Revisions
	Experts []Expert
	Skills  []skills.Name
	Files   []Entry
	Missing []string // those of the Paths that do not exist
	Matches *Matches // for a Query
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

// Read shows the library to a model, in an owner's turn.
func (c *Catalog) Read(ctx context.Context, caller turn.Caller, reader Reader, s Selection) (Reading, error) {
	if err := caller.Authorize(); err != nil {
		return Reading{}, err
	}
	if err := s.check(); err != nil {
		return Reading{}, err
	}
	s, err := c.resolve(ctx, caller, reader, s)
	if err != nil {
		return Reading{}, err
	}
	local, err := ViewAt(ctx, c.Library, skills.Local, s.At.Local)
	if err != nil {
		return Reading{}, err
	}
	builtin, err := ViewAt(ctx, c.Library, skills.Builtin, s.At.Builtin)
	if err != nil {
		return Reading{}, err
	}
	reading := Reading{At: Revisions{local.Revision, builtin.Revision}}
	mayRead := func(labels skills.Labels) error { return reader.MayRead(caller, labels) }
	if s.Target.IsZero() && s.Source.IsZero() && len(s.Paths) == 0 && s.Query == "" {
		reading.Experts = append(list(local, caller, reader), list(builtin, caller, reader)...)
		for _, skill := range local.Pack.Skills() {
			if mayRead(local.Labels(skills.SkillUnit(skill.Name))) == nil {
				reading.Skills = append(reading.Skills, skill.Name)
			}
		}
		return reading, nil
	}
	source := builtin
	if s.Source.Namespace == skills.Local {
		source = local
	}
	reading.Labels = local.Labels(UnitsOf(local.View, s.Target.Name)...).With(source.Labels(UnitsOf(source.View, s.Source.Name)...))
	if err := mayRead(reading.Labels.With(local.Labels(s.Also.Units(local.View)...))); err != nil {
		return Reading{}, err
	}
	from, err := s.scope(local, builtin)
	if err != nil {
		return Reading{}, err
	}
	if s.Query != "" {
		reading.Matches, reading.Missing, err = c.searchIn(ctx, from, s, mayRead)
		return reading, err
	}
	if reading.Provenance, err = c.provenanceOf(ctx, local.View, s); err != nil {
		return Reading{}, err
	}
	reading.Files, reading.Missing, err = from.entries(s.Paths, mayRead)
	return reading, err
}

// provenanceOf returns that of the files that s selects. A Selection of no expert has none.
func (c *Catalog) provenanceOf(ctx context.Context, local *gitops.View, s Selection) (Provenance, error) {
	switch {
	case s.Source.Namespace == skills.Builtin:
		return DeploymentServed, nil
	case s.Target.IsZero():
		return "", nil
	}
	return c.Origins.Provenance(ctx, local, s.Target)
}

// resolve returns s at its Revision, with the name that its Target had then.
func (c *Catalog) resolve(ctx context.Context, caller turn.Caller, reader Reader, s Selection) (Selection, error) {
	if s.Revision == "" {
		return s, nil
	}
	now, err := ViewAt(ctx, c.Library, skills.Local, "")
	if err != nil {
		return s, err
	}
	lineage, err := c.Library.Lineage(ctx, now.View)
	if err != nil {
		return s, err
	}
	if err := reader.MayRead(caller, now.Labels(UnitsOf(now.View, s.Target.Name)...)); err != nil {
		return s, err
	}
	var revision gitops.Revision
	switch {
	case len(s.Revision) >= shortestID:
		revision, err = gitops.ResolveAmong(s.Revision, lineage.Commits())
	case s.Target.IsZero():
		err = refusal.New(refusal.InvalidRequest,
			"A revision is a commit's id, of %d digits or more. A number from /history needs target_ref.", shortestID)
	default:
		var then Former
		if then, err = c.Former(ctx, caller, s.Target, s.Revision); err == nil {
			revision = then.View.Revision
		}
	}
	s.At.Local = cmp.Or(s.At.Local, revision)
	if name, existed := lineage.Named(s.Target.Name).NameAt(s.At.Local); existed {
		s.Target.Name = name
	}
	return s, err
}

// NewEntry returns the Entry for a file of a Pack that is not in the library.
func NewEntry(pack fs.FS, path string, wanted bool) Entry {
	return Entry{Path: path, Wanted: wanted, from: pack}
}

// A scope is a Pack as a patch for one expert would find it.
type scope struct {
	view  View
	added fs.FS         // the template, or a fork's copy
	own   []skills.Unit // the Profiles and Skills of the experts that were named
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
	_, err = s.Also.Names(view.View)
	return scope{view: view, own: slices.Concat(expert.Profile.Units(), s.Also.Units(view.View))}, err
}

// entries lists the files under paths, or the expert's own if there are none, and the paths that do not exist.
func (s scope) entries(paths []string, mayRead func(skills.Labels) error) (entries []Entry, missing []string, _ error) {
	selected := len(paths) > 0
	if !selected {
		paths = []string{string(skills.ManifestUnit)}
		for _, unit := range s.own {
			paths = append(paths, string(unit))
		}
	}
	listed := map[string]bool{}
	for _, root := range paths {
		root = path.Clean(root)
		unit, err := s.unitOf(root)
		if err != nil {
			return nil, nil, err
		}
		if err := mayRead(s.view.Labels(unit)); err != nil {
			return nil, nil, err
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
			missing = append(missing, root)
		} else if err != nil {
			return nil, nil, err
		}
	}
	if len(entries) == 0 && len(missing) > 0 {
		return nil, nil, NoneFound(missing)
	}
	return entries, missing, nil
}

// NoneFound refuses a read whose every path is missing.
func NoneFound(paths []string) error {
	return refusal.New(refusal.NotFound, "There is no %s. Read without paths to see which files there are.",
		strings.Join(paths, ", and no "))
}

// unitOf returns the Unit of a file or folder that may be read in this scope.
func (s scope) unitOf(name string) (skills.Unit, error) {
	unit, ok := skills.UnitOf(name)
	if !ok {
		unit, ok = skills.UnitOf(name + "/file")
	}
	if _, isProfile := unit.Profile(); !ok || !fs.ValidPath(name) || isProfile && !slices.Contains(s.own, unit) {
		return "", refusal.New(refusal.ForbiddenPath,
			"%q cannot be read here. A path is pack.yaml, "+
				"or is in skills/NAME/ or in the folder of an expert that target_ref or also_refs names.", name)
	}
	return unit, nil
}
