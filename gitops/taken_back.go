package gitops

import (
	"context"
	"slices"

	"amux/gitops/internal/git"
	"amux/skills"
)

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
