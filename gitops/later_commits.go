package gitops

import (
	"context"
	"slices"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// LaterLabels returns the labels that protect Units of an earlier View of the local Pack because of
// what came after it: those that they have now, and those that they had when they were retired.
// An expert's labels follow it across a rename, and do not pass to another that takes its name.
func (l *Library) LaterLabels(ctx context.Context, then, now *View) (skills.Labelling, error) {
	lineage, err := l.Lineage(ctx, now)
	if err != nil {
		return nil, err
	}
	later := laterLabels{then: then, now: now, lineage: lineage, labelling: skills.Labelling{}}
	for _, profile := range labelledProfiles(now) {
		later.add(profile, lineage.Named(profile.Name))
	}
	since := lineage.position[then.Revision] // from the start, if it is not one of main's
	for i, s := range lineage.spans {
		if s.until == forever || s.until <= since || s.next != none && lineage.spans[s.next].from == s.until {
			continue
		}
		last, err := l.labelledBefore(ctx, lineage, s.until)
		if err != nil {
			return nil, err
		} else if len(last.profiles) == 0 {
			continue
		}
		id := lineage.identity(i)
		name, _ := id.NameAt(last.revision)
		if profile, labelled := last.profiles[name]; labelled {
			later.add(profile, id)
		}
	}
	return later.labelling, nil
}

type laterLabels struct {
	then, now *View
	lineage   *Lineage
	labelling skills.Labelling
}

// add protects what the earlier View holds of a labelled expert.
func (l laterLabels) add(profile skills.Profile, id Identity) {
	protect := func(unit skills.Unit) { l.labelling[unit] = l.labelling[unit].With(profile.Labels) }
	for _, skill := range profile.Skills {
		protect(skills.SkillUnit(skill))
	}
	_, onMain := l.lineage.position[l.then.Revision]
	nameThen, _ := id.NameAt(l.then.Revision)
	for _, s := range id.Spans {
		if onMain && s.Name != nameThen { // off main, any of its names may be the one
			continue
		}
		protect(skills.ProfileUnit(s.Name))
		earlier, _ := l.then.Pack.Profile(s.Name)
		for _, skill := range earlier.Skills {
			if _, kept := l.now.Pack.Skill(skill); !kept {
				protect(skills.SkillUnit(skill))
			}
		}
	}
}

func labelledProfiles(view *View) map[skills.Name]skills.Profile {
	profiles := map[skills.Name]skills.Profile{}
	for unit := range view.Pack.Labelling() {
		if name, ok := unit.Profile(); ok {
			profiles[name], _ = view.Pack.Profile(name)
		}
	}
	return profiles
}

// A labelledRevision holds the labelled Profiles of one revision.
type labelledRevision struct {
	revision Revision
	profiles map[skills.Name]skills.Profile
}

// labelledBefore reads the last revision before a position that keeps the Contract.
func (l *Library) labelledBefore(ctx context.Context, lineage *Lineage, position int) (labelledRevision, error) {
	key := lineage.revisionAt(position)
	if found, ok := l.lineages.labelled.Load(key); ok {
		return found.(labelledRevision), nil
	}
	var found labelledRevision
	for position--; position >= 0 && found.revision == ""; position-- {
		if view, err := l.At(ctx, skills.Local, lineage.revisionAt(position)); err == nil {
			found = labelledRevision{view.Revision, labelledProfiles(view)}
		} else if !refusal.Is(err, refusal.ContractViolation) {
			return found, err
		}
	}
	l.lineages.labelled.Store(key, found)
	return found, nil
}

// TakenBack reports whether a later commit undid a frozen expert's Profile or one of its Skills, by
// returning it to what it was before. That is a restore of any expert or of the library, or one that was
// pulled or made by hand. Undoing only what came after the frozen revision takes nothing back.
// A revision that main no longer has counts as taken back.
func (l *Library) TakenBack(ctx context.Context, frozen *Snapshot) (bool, error) {
	if frozen.Ref.Namespace != skills.Local {
		return false, nil
	}
	now, err := l.Current(ctx, skills.Local)
	if err != nil {
		return false, err
	}
	lineage, err := l.Lineage(ctx, now)
	if err != nil {
		return false, err
	}
	commits := lineage.Commits()
	at := slices.IndexFunc(commits, func(c Commit) bool { return c.Revision == frozen.Revision })
	if at < 0 {
		return true, nil
	}
	last := len(commits) - 1
	for last > at && !mayUndo(commits[last]) {
		last--
	}
	if last == at {
		return false, nil
	}
	id := lineage.At(frozen.Ref.Name, frozen.Revision)
	for _, unit := range frozen.Profile.Units() {
		history := unitHistory{objects: l.local.objects, path: func(revision Revision) skills.Unit {
			if name, ok := id.NameAt(revision); ok && unit == skills.ProfileUnit(frozen.Ref.Name) {
				return skills.ProfileUnit(name)
			}
			return unit
		}}
		if undone, err := history.undone(commits[:at], commits[at:last+1]); undone || err != nil {
			return undone, err
		}
	}
	return false, nil
}

// restoreOperation is the OperationTrailer of a restore.
const restoreOperation = "revert"

// mayUndo reports whether a commit is a restore, or may hold one that was made elsewhere.
func mayUndo(c Commit) bool {
	return slices.Contains([]string{restoreOperation, "pull", ""}, c.Trailer(OperationTrailer))
}

// A unitHistory reads one Profile or Skill at any commit, under the name that it had there.
type unitHistory struct {
	objects *git.Objects
	path    func(Revision) skills.Unit
}

// at returns the zero ID where there is no such unit.
func (h unitHistory) at(c Commit) (git.ID, error) {
	root, err := h.objects.TreeOf(c.Revision.id())
	if err != nil {
		return git.ID{}, err
	}
	node, err := git.FS{Store: h.objects, Root: root}.Lookup(string(h.path(c.Revision)))
	return node.ID, err
}

// undone reports whether one of since took the unit back to before the first of them.
func (h unitHistory) undone(before, since []Commit) (bool, error) {
	seen, suspects := map[git.ID]bool{}, map[git.ID]bool{}
	for i, commit := range since {
		state, err := h.at(commit)
		switch {
		case err != nil:
			return false, err
		case i == 0 || seen[state] || !mayUndo(commit):
		case commit.Trailer(OperationTrailer) == restoreOperation:
			return true, nil
		case state != git.ID{}:
			suspects[state] = true
		}
		seen[state] = true
	}
	if len(suspects) == 0 {
		return false, nil
	}
	for _, commit := range slices.Backward(before) {
		if state, err := h.at(commit); err != nil || suspects[state] {
			return err == nil, err
		}
	}
	return false, nil
}
