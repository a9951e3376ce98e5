package experts

import (
	"context"
	"strings"

	"amux/gitops/refusal"
	"amux/skills"
)

// Names reports which experts exist. Its methods are the one rule for the names that people type.
// A name means the same whoever types it, so it grants nothing: each use checks the Ref as if it were typed in full.
type Names func(skills.Ref) bool

// Names returns those of the library as it is now.
func (c *Catalog) Names(ctx context.Context) (Names, error) {
	local, err := c.Library.Current(ctx, skills.Local)
	if err != nil {
		return nil, err
	}
	builtin, err := c.Library.Current(ctx, skills.Builtin)
	if err != nil {
		return nil, err
	}
	return func(ref skills.Ref) bool {
		view := local
		if ref.Namespace == skills.Builtin {
			view = builtin
		}
		_, exists := view.Pack.Profile(ref.Name)
		return exists
	}, nil
}

// ParseLocal reads a full ref, or a plain name as a local expert's. It suits a name that is yet to be given.
func ParseLocal(typed string) (skills.Ref, error) {
	if strings.Contains(typed, "/") {
		return skills.ParseRef(typed)
	}
	name, err := skills.ParseName(typed)
	if err != nil {
		return skills.Ref{}, err
	}
	return name.Local(), nil
}

// Resolve reads a full ref, or a plain name: reviewer is local/reviewer, or else builtin/reviewer.
// If neither exists it is the local one, which the command may create or will report.
func (exists Names) Resolve(typed string) (skills.Ref, error) {
	ref, err := ParseLocal(typed)
	if err != nil {
		return ref, refusal.New(refusal.InvalidRequest, "%s.", err)
	}
	builtin := skills.Ref{Namespace: skills.Builtin, Name: ref.Name}
	if typed == string(ref.Name) && !exists(ref) && exists(builtin) {
		return builtin, nil
	}
	return ref, nil
}

// Short returns the shortest text that resolves to ref.
func (exists Names) Short(ref skills.Ref) string {
	if meant, err := exists.Resolve(string(ref.Name)); err == nil && meant == ref {
		return string(ref.Name)
	}
	return ref.String()
}

// Resolve is [Names.Resolve] on the library as it is now.
func (c *Catalog) Resolve(ctx context.Context, typed string) (skills.Ref, error) {
	names, err := c.Names(ctx)
	if err != nil {
		return skills.Ref{}, err
	}
	return names.Resolve(typed)
}

// ResolvePast is Resolve for a command that reads history. No builtin expert has one,
// so a plain name stays with a local expert that was retired or renamed.
func (c *Catalog) ResolvePast(ctx context.Context, typed string) (skills.Ref, error) {
	ref, err := c.Resolve(ctx, typed)
	if err != nil || ref.Namespace == skills.Local || typed != string(ref.Name) {
		return ref, err
	}
	lineage, err := currentLineage(ctx, c.Library)
	if err == nil && lineage.Named(ref.Name).Known() {
		ref = ref.Name.Local()
	}
	return ref, err
}

// An Item is what can be shown, and has a history: an expert, or else a Skill of the local Pack.
type Item struct {
	Expert skills.Ref
	Skill  skills.Name
}

func (i Item) String() string {
	if i.Skill != "" {
		return string(skills.SkillUnit(i.Skill))
	}
	return i.Expert.String()
}

// Unit returns the folder of the Skill, or of the expert's Profile.
func (i Item) Unit() skills.Unit {
	if i.Skill != "" {
		return skills.SkillUnit(i.Skill)
	}
	return skills.ProfileUnit(i.Expert.Name)
}

// Name returns the name of the expert or the Skill.
func (i Item) Name() skills.Name {
	if i.Skill != "" {
		return i.Skill
	}
	return i.Expert.Name
}

// ResolveItem reads skills/NAME, or an expert: by ResolvePast if inPast is set, and otherwise by Resolve.
func (c *Catalog) ResolveItem(ctx context.Context, typed string, inPast bool) (item Item, err error) {
	switch name, isSkill := skills.Unit(strings.TrimSuffix(typed, "/")).Skill(); {
	case isSkill:
		if item.Skill, err = skills.ParseName(string(name)); err != nil {
			err = refusal.New(refusal.InvalidRequest, "%s.", err)
		}
	case inPast:
		item.Expert, err = c.ResolvePast(ctx, typed)
	default:
		item.Expert, err = c.Resolve(ctx, typed)
	}
	return item, err
}
