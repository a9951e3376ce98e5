package catalog

import (
	"context"
	"io/fs"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/access"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// Revisions pin both Packs, so that the pages of one read agree. The zero value means now.
type Revisions struct{ Local, Builtin gitops.Revision }

// A Selection says what to read. With nothing set, it is the catalog.
type Selection struct {
	Action pipeline.Action
	Target skills.Ref
	Source skills.Ref
	Paths  []string // files or folders; the default is the expert's own
	At     Revisions
}

func (s Selection) check() error {
	if !s.Target.IsZero() && s.Target.Namespace != skills.Local || !s.Source.IsZero() && s.Source.Namespace != skills.Builtin {
		return refusal.New(refusal.InvalidRequest, "Name a local expert in target_ref, or a builtin one in source_ref.")
	}
	return nil
}

// A Reading is the catalog, or the files that a patch would apply to.
type Reading struct {
	At      Revisions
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

// Read shows the library to a Session's agent, in an owner's turn.
func (c *Catalog) Read(ctx context.Context, caller turn.Caller, s Selection) (Reading, error) {
	return approval.WithGrant(ctx, c.core.Sessions, caller, func(ctx context.Context, call *approval.Call) (Reading, error) {
		return c.ReadAs(ctx, caller, call.Agent(), s)
	})
}

// ReadAs is Read for another reader. It is for the runtime's own use, which has checked the grant.
func (c *Catalog) ReadAs(ctx context.Context, caller turn.Caller, reader access.Reader, s Selection) (Reading, error) {
	if err := s.check(); err != nil {
		return Reading{}, err
	}
	local, err := access.At(ctx, c.core.Library, skills.Local, s.At.Local)
	if err != nil {
		return Reading{}, err
	}
	builtin, err := access.At(ctx, c.core.Library, skills.Builtin, s.At.Builtin)
	if err != nil {
		return Reading{}, err
	}
	reading := Reading{At: Revisions{local.Revision, builtin.Revision}}
	if s.Target.IsZero() && s.Source.IsZero() && len(s.Paths) == 0 {
		reading.Experts = append(list(local, caller, reader), list(builtin, caller, reader)...)
		for _, skill := range local.Pack.Skills() {
			if reader.MayRead(caller, local.Labels(skills.SkillUnit(skill.Name))) == nil {
				reading.Skills = append(reading.Skills, skill.Name)
			}
		}
		return reading, nil
	}
	reading.Labels = local.Labels(access.UnitsOf(local.View, s.Target.Name)...).With(builtin.Labels(access.UnitsOf(builtin.View, s.Source.Name)...))
	if err := reader.MayRead(caller, reading.Labels); err != nil {
		return Reading{}, err
	}
	from, err := s.scope(local, builtin)
	if err != nil {
		return Reading{}, err
	}
	if reading.Provenance, err = c.provenanceOf(ctx, local.View, s); err != nil {
		return Reading{}, err
	}
	reading.Files, err = from.entries(s.Paths, func(labels skills.Labels) error { return reader.MayRead(caller, labels) })
	return reading, err
}

// provenanceOf returns that of the files that s selects. A Selection of no expert has none.
func (c *Catalog) provenanceOf(ctx context.Context, local *gitops.View, s Selection) (Provenance, error) {
	switch {
	case !s.Source.IsZero():
		return origins.DeploymentServed, nil
	case s.Target.IsZero():
		return "", nil
	}
	return c.core.Origins.Provenance(ctx, local, s.Target)
}
