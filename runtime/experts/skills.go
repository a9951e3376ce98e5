package experts

import (
	"context"
	"path"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/spelling"
)

// A Skill is one line of the list of Skills.
type Skill struct {
	Name        skills.Name  `json:"name"`
	Description string       `json:"description"`
	Experts     []skills.Ref `json:"experts"` // those that use it; never nil
}

// Skills lists the local Skills that the caller may see, by name, each with those of its experts that the caller may see.
func (c *Catalog) Skills(ctx context.Context, caller turn.Caller) ([]Skill, error) {
	now, err := ViewAt(ctx, c.Library, skills.Local, "")
	if err != nil {
		return nil, err
	}
	users := map[skills.Name][]skills.Ref{}
	for _, profile := range now.Pack.Profiles() {
		if caller.MaySee(now.Labels(profile.Units()...)) == nil {
			for _, name := range profile.Skills {
				users[name] = append(users[name], profile.Name.Local())
			}
		}
	}
	listed := []Skill{}
	for _, skill := range now.Pack.Skills() {
		if caller.MaySee(now.Labels(skills.SkillUnit(skill.Name))) == nil {
			listed = append(listed, Skill{skill.Name, skill.Description, append([]skills.Ref{}, users[skill.Name]...)})
		}
	}
	return listed, nil
}

// Skill returns one line of Skills.
func (c *Catalog) Skill(ctx context.Context, caller turn.Caller, name skills.Name) (Skill, error) {
	now, err := ViewAt(ctx, c.Library, skills.Local, "")
	if err != nil {
		return Skill{}, err
	}
	skill, exists := now.Pack.Skill(name)
	if !exists {
		return Skill{}, c.noSkill(ctx, caller, Item{Skill: name})
	} else if err := caller.MaySee(now.Labels(skills.SkillUnit(name))); err != nil {
		return Skill{}, err
	}
	users := []skills.Ref{}
	for _, user := range now.Pack.Users(name) {
		if caller.MaySee(now.Labels(UnitsOf(now.View, user)...)) == nil {
			users = append(users, user.Local())
		}
	}
	return Skill{name, skill.Description, users}, nil
}

// A skillPast is the timeline of a local Skill that the caller may see, perhaps a removed one.
type skillPast struct {
	historian

	item Item
	log  []gitops.Commit // those that change its folder, oldest first
}

func (c *Catalog) skillPastOf(ctx context.Context, caller turn.Caller, item Item) (p skillPast, err error) {
	p = skillPast{historian: historian{library: c.Library, caller: caller}, item: item}
	now, err := c.Library.Current(ctx, skills.Local)
	if err != nil {
		return p, err
	}
	if p.lineage, err = c.Library.Lineage(ctx, now); err != nil {
		return p, err
	}
	if p.log, err = c.Library.SkillHistory(ctx, p.lineage, item.Skill); err != nil {
		return p, err
	} else if len(p.log) == 0 {
		return p, c.noSkill(ctx, caller, item)
	}
	last := now.Revision
	if _, exists := now.Pack.Skill(item.Skill); !exists {
		last = p.lineage.Before(p.log[len(p.log)-1].Revision)
	}
	_, _, err = p.at(ctx, last)
	return p, err
}

func (c *Catalog) noSkill(ctx context.Context, caller turn.Caller, item Item) error {
	listed, err := c.Skills(ctx, caller)
	if err != nil {
		return err
	}
	var names []string
	for _, skill := range listed {
		names = append(names, string(skill.Name))
	}
	if near, ok := spelling.Nearest(string(item.Skill), names); ok {
		return refusal.New(refusal.NotFound, "There is no Skill %s. Did you mean skills/%s?", item, near)
	}
	return refusal.New(refusal.NotFound, "There is no Skill %s. List the Skills to see which there are.", item)
}

func (p skillPast) units() []skills.Unit { return []skills.Unit{skills.SkillUnit(p.item.Skill)} }

func (p skillPast) commits(context.Context) ([]gitops.Commit, error) { return p.log, nil }

func (p skillPast) resolve(ctx context.Context, which string) (gitops.Revision, error) {
	return resolveRevision(ctx, p, p.lineage, p.item, which)
}

func (p skillPast) before(revision gitops.Revision) gitops.Revision {
	return p.lineage.Before(revision)
}

// at returns the Pack at a revision, and whether it had the Skill, if the caller may see the Skill as it was then.
func (p skillPast) at(ctx context.Context, revision gitops.Revision) (_ *gitops.View, existed bool, _ error) {
	if revision == "" {
		return nil, false, nil
	}
	view, err := p.viewOf(ctx, p.item.Unit(), revision)
	if err != nil {
		return nil, false, err
	}
	files, err := filesOf(view.FS, p.units())
	if err != nil {
		return nil, false, err
	}
	return view.View, len(files) > 0, p.caller.MaySee(view.Labels(p.units()...))
}

func (p skillPast) parts(ctx context.Context, from, to gitops.Revision) (_, _ gitops.Part, _ error) {
	var parts [2]gitops.Part
	for i, revision := range []gitops.Revision{from, to} {
		view, existed, err := p.at(ctx, revision)
		if err != nil {
			return gitops.Part{}, gitops.Part{}, err
		} else if existed {
			parts[i] = gitops.Part{View: view, Units: p.units()}
		}
	}
	if parts[0].View == nil && parts[1].View == nil {
		return gitops.Part{}, gitops.Part{}, didNotExist(p.item, to)
	}
	return parts[0], parts[1], nil
}

// versions gives reasons and approvers only to an owner.
func (p skillPast) versions(ctx context.Context) ([]Version, error) {
	return p.tell(ctx, p.log, func(gitops.Commit) bool { return false })
}

// skillContents returns a Skill's files at the revision that which names. If which is empty, it reads no history.
func (c *Catalog) skillContents(ctx context.Context, caller turn.Caller, item Item, which string) (contents, error) {
	unit := skills.SkillUnit(item.Skill)
	found := contents{units: []skills.Unit{unit}, main: []string{path.Join(string(unit), "SKILL.md")}}
	now, err := ViewAt(ctx, c.Library, skills.Local, "")
	if err != nil {
		return found, err
	}
	if _, exists := now.Pack.Skill(item.Skill); exists && which == "" {
		found.view = now.View
		return found, caller.MaySee(now.Labels(unit))
	}
	p, err := c.skillPastOf(ctx, caller, item)
	if err != nil {
		return found, err
	} else if which == "" {
		return found, refusal.New(refusal.NotFound, "%s has been removed. To see it as it was, name its last revision, %s.",
			item, p.before(p.log[len(p.log)-1].Revision).Short())
	}
	revision, err := p.resolve(ctx, which)
	if err != nil {
		return found, err
	}
	view, existed, err := p.at(ctx, revision)
	if err == nil && !existed { // the commit that removed it stands for the Skill as it was removed
		view, existed, err = p.at(ctx, p.before(revision))
	}
	if found.view = view; err == nil && !existed {
		err = didNotExist(item, revision)
	}
	return found, err
}
