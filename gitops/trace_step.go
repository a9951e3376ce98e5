package gitops

import (
	"context"
	"maps"
	"slices"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A step works out the roster of one commit from those of its parents.
type step struct {
	*tracer
	commit  tracedCommit
	folders git.Tree // of the commit's profiles/
	parents []parent
	next    *roster
}

// A parent is a parent of a step's commit.
type parent struct {
	*roster
	revision Revision
	folders  git.Tree
}

func (t *tracer) step(ctx context.Context, commit tracedCommit) (_ *roster, err error) {
	s := step{tracer: t, commit: commit}
	if s.folders, err = folderIn(t.objects, commit.root, "profiles"); err != nil {
		return nil, err
	}
	for _, revision := range commit.parents {
		folders, err := folderAt(t.objects, revision, "profiles")
		if err != nil {
			return nil, err
		}
		s.parents = append(s.parents, parent{t.rosters[revision], revision, folders})
	}
	switch {
	case len(s.parents) > 0 && s.changesNoName():
		return s.parents[0].roster, nil
	case len(s.parents) > 0:
		s.join()
	case t.rosters[commit.Revision] != nil:
		s.next = t.rosters[commit.Revision]
		for _, name := range s.added() { // where the trace begins, each expert is simply there
			s.set(s.next, s.newExpert(), standing{name: name})
		}
	default:
		s.next = newRoster()
	}
	err = s.matchTree(ctx)
	return s.next, err
}

func (s *step) changesNoName() bool {
	first := s.parents[0]
	if len(s.commit.Experts(ReusesNameTrailer))+len(s.restoredNames()) > 0 ||
		slices.ContainsFunc(s.parents, func(p parent) bool { return p.roster != first.roster }) {
		return false
	}
	for name := range first.folders.Differing(s.folders) {
		if first.folders.Find(name).Mode != s.folders.Find(name).Mode {
			return false
		}
	}
	return true
}

// restoredNames returns the name that a restore of the whole library gives each expert whose name it frees.
func (s *step) restoredNames() map[skills.Name]skills.Name {
	names := map[skills.Name]skills.Name{}
	for _, change := range s.commit.NameChanges() {
		if change.Frees() && s.commit.Trailer(OperationTrailer) == restoreOperation {
			names[change.From] = change.To
		}
	}
	return names
}

// keeps reports whether the commit has a parent's folder of this name, unchanged.
func (s *step) keeps(p parent, name skills.Name) bool {
	folder := s.folders.Find(string(name))
	return folder.Mode == git.Folder && folder == p.folders.Find(string(name))
}

// join sets next to a three-way merge of the parents' rosters. Where they disagree, the side whose
// folder the commit keeps wins, or else the first.
func (s *step) join() {
	s.next = s.parents[0].clone()
	if len(s.parents) == 1 {
		return
	}
	side := map[expertID]parent{}
	kept := func(e expertID) bool {
		p, ok := side[e]
		if !ok {
			p = s.parents[0]
		}
		return s.keeps(p, p.nameOf(e))
	}
	for _, other := range s.parents[1:] {
		for e, theirs := range other.standings {
			ours := s.next.standings[e]
			if ours == theirs {
				continue
			}
			base := common(ours, theirs)
			if ours == base || !theirs.same(base) && (ours.same(base) || !kept(e) && s.keeps(other, other.nameOf(e))) {
				s.next.standings[e], side[e] = theirs, other
			}
		}
	}
	clear(s.next.holders)
	for _, e := range slices.Sorted(maps.Keys(s.next.standings)) {
		name := s.next.nameOf(e)
		rival := s.next.holders[name]
		if name == "" {
			continue
		} else if rival == 0 {
			s.next.holders[name] = e
			continue
		}
		winner, loser := rival, e
		if kept(e) && !kept(rival) {
			winner, loser = e, rival
		}
		s.next.holders[name] = winner
		s.set(s.next, loser, standing{name: name, last: s.lastWith(loser), into: winner})
	}
}

// lastWith returns a parent that has the expert.
func (s *step) lastWith(e expertID) Revision {
	return s.parents[max(0, slices.IndexFunc(s.parents, func(p parent) bool { return p.nameOf(e) != "" }))].revision
}

// added returns the commit's folders that no expert of next has.
func (s *step) added() (names []skills.Name) {
	for _, entry := range s.folders {
		if entry.Mode == git.Folder && s.next.holders[skills.Name(entry.Name)] == 0 {
			if name, err := skills.ParseName(strings.Clone(entry.Name)); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// matchTree changes next until the names that are held are the commit's folders.
func (s *step) matchTree(ctx context.Context) error {
	reused, restored := s.commit.Experts(ReusesNameTrailer), s.restoredNames()
	removed := map[skills.Name]expertID{}
	for name, e := range s.next.holders {
		replaced := len(s.parents) == 1 && slices.Contains(reused, name) && !s.keeps(s.parents[0], name)
		if _, freed := restored[name]; freed || replaced || s.folders.Find(string(name)).Mode != git.Folder {
			removed[name] = e
		}
	}
	for _, name := range slices.Sorted(maps.Keys(removed)) {
		s.set(s.next, removed[name], standing{name: name, last: s.lastWith(removed[name])})
	}
	give := func(e expertID, name skills.Name) {
		if e != 0 && s.next.nameOf(e) == "" && s.next.holders[name] == 0 &&
			s.folders.Find(string(name)).Mode == git.Folder && !slices.Contains(reused, name) {
			s.set(s.next, e, standing{name: name})
		}
	}
	if from, to := s.commit.Experts(RenamedFromTrailer), s.commit.Experts(ExpertTrailer); len(from) == 1 && len(to) == 1 {
		give(removed[from[0]], to[0])
	}
	for _, name := range slices.Sorted(maps.Keys(restored)) {
		give(removed[name], restored[name])
	}
	for _, name := range s.added() { // a merge may keep what one side removed or renamed
		for _, p := range s.parents {
			if _, freed := restored[name]; !freed {
				give(p.holders[name], name)
			}
		}
	}
	if len(removed) > 0 && len(s.added()) > 0 {
		moves, err := s.moves(ctx)
		if err != nil {
			return err
		}
		for _, move := range moves {
			give(removed[move.from], move.to)
		}
	}
	for _, name := range s.added() {
		e, err := s.returning(name)
		if err != nil {
			return err
		}
		if give(e, name); s.next.holders[name] == 0 {
			s.set(s.next, s.newExpert(), standing{name: name})
		}
	}
	return nil
}

// moves returns the renames that git finds since the first parent.
func (s *step) moves(ctx context.Context) ([]profileMove, error) {
	before, err := s.objects.TreeOf(s.parents[0].revision.id())
	if err != nil {
		return nil, err
	}
	// Git would list every file before amux could count them.
	if _, err := git.Compare(&countingStore{Store: s.objects}, before, s.commit.root); err != nil {
		return nil, err
	}
	return profileMoves(ctx, s.repo.Git, before, s.commit.root)
}

// returning returns the retired expert that the commit brings back under this name, or 0. It is the one
// that shares the most files with the folder, and unless the commit restores something, it must share one.
func (s *step) returning(name skills.Name) (best expertID, _ error) {
	most := 0
	switch s.commit.Trailer(OperationTrailer) {
	case "create":
		return 0, nil
	case restoreOperation:
		most = -1
	}
	for _, e := range s.next.retirees(s.mayReturnAs(name)) {
		retired := s.next.standings[e]
		was, err := folderAt(s.objects, retired.last, string(skills.ProfileUnit(retired.name)))
		if err != nil {
			return 0, err
		}
		is, err := folderIn(s.objects, s.commit.root, string(skills.ProfileUnit(name)))
		if err != nil {
			return 0, err
		}
		if shared := sharedEntries(was, is); shared > most {
			best, most = e, shared
		}
	}
	return best, nil
}

// mayReturnAs picks the experts that were retired with a name. A restore of the whole library
// may also bring one back under a name that it had given up before that.
func (s *step) mayReturnAs(name skills.Name) func(expertID, *standing) bool {
	for _, change := range s.commit.NameChanges() {
		if change.To == name && change.Returns != "" && s.commit.Trailer(OperationTrailer) == restoreOperation {
			lastName := s.lineage.At(name, change.Returns).Name() // it may be from before the trace begins
			return func(e expertID, retired *standing) bool {
				wasThere := len(s.parents) > 0 && s.parents[0].nameOf(e) != ""
				return !wasThere && (retired.everCalled(name) || retired.name == lastName)
			}
		}
	}
	return func(_ expertID, retired *standing) bool { return retired.name == name }
}
