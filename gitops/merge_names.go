package gitops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
)

// Git merges files by their paths. So it would leave a new file in the folder that an expert has
// moved out of, and give an edit to whichever expert has taken the name. An alignment first moves each
// expert to the name that it ends with, in the base and on both sides.
type alignment struct {
	base, ours, theirs side
	from               Remote
	objects            git.Store
	prefer             Preference
}

// A side is one of the three commits of a merge, and how its profiles/ is to change.
type side struct {
	revision Revision
	root     git.ID
	folders  git.Tree
	fates    map[skills.Name]skills.Name // since the base
	cleared  map[skills.Name]bool
	placed   map[skills.Name]git.Node
	returned map[skills.Unit]git.Node // the Skills that come back with an expert which it had removed
}

// nameOf returns what this side calls the base's expert, or "" if it has removed it.
func (s side) nameOf(name skills.Name) skills.Name {
	if now, changed := s.fates[name]; changed {
		return now
	}
	return name
}

func (s side) folder(name skills.Name) git.Node { return s.folders.Find(string(name)) }

// align returns two commits whose merge is that of ours and theirs, expert by expert.
func (t *tracer) align(
	ctx context.Context, from Remote, prefer Preference, base, ours, theirs Revision,
) (_, _ Revision, err error) {
	a := alignment{side{revision: base}, side{revision: ours}, side{revision: theirs}, from, t.objects, prefer}
	for _, s := range []*side{&a.base, &a.ours, &a.theirs} {
		s.fates, s.cleared, s.placed = t.rosters[base].fates(t.rosters[s.revision]), map[skills.Name]bool{}, map[skills.Name]git.Node{}
		s.returned = map[skills.Unit]git.Node{}
		if s.root, err = t.objects.TreeOf(s.revision.id()); err != nil {
			return "", "", err
		}
		if s.folders, err = folderAt(t.objects, s.revision, "profiles"); err != nil {
			return "", "", err
		}
	}
	if len(a.ours.fates)+len(a.theirs.fates) == 0 {
		return ours, theirs, nil
	} else if err := a.plan(); err != nil {
		return "", "", err
	}
	if base, err = t.write(ctx, a.base); err != nil {
		return "", "", err
	}
	if ours, err = t.write(ctx, a.ours, "-p", string(base)); err != nil {
		return "", "", err
	}
	theirs, err = t.write(ctx, a.theirs, "-p", string(base))
	return ours, theirs, err
}

// plan decides where each expert goes that either side has renamed or removed.
func (a alignment) plan() error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.ours.fates)), maps.Keys(a.theirs.fates))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		ours, theirs := a.ours.nameOf(name), a.theirs.nameOf(name)
		a.base.cleared[name] = true
		if ours == "" || theirs == "" {
			if err := a.remove(name, ours, theirs); err != nil {
				return err
			}
			continue
		}
		final := ours
		if ours == name {
			final = theirs
		} else if theirs != name && theirs != ours {
			return a.conflict("%s is called %s here and %s there. Send /rename %[2]s %[3]s, and pull again",
				name.Local(), ours.Local(), theirs.Local())
		}
		if _, twice := a.base.placed[final]; twice {
			return a.taken(final)
		}
		a.ours.cleared[ours], a.theirs.cleared[theirs] = true, true
		a.base.placed[final], a.ours.placed[final], a.theirs.placed[final] = a.base.folder(name), a.ours.folder(ours), a.theirs.folder(theirs)
	}
	for _, name := range slices.Sorted(maps.Keys(a.base.placed)) {
		for _, s := range []side{a.base, a.ours, a.theirs} {
			if s.folder(name) != (git.Node{}) && !s.cleared[name] {
				return a.taken(name)
			}
		}
	}
	return nil
}

// remove drops an expert that one side has removed, unless the other has changed it. Then the preferred side decides.
func (a alignment) remove(name, ours, theirs skills.Name) error {
	keeper, remover, keeps, kept := a.ours, a.theirs, Mine, cmp.Or(ours, theirs)
	if ours == "" {
		keeper, remover, keeps = a.theirs, a.ours, Theirs
	}
	switch {
	case kept == "":
		return nil
	case kept == name && keeper.folder(name) == a.base.folder(name):
		keeper.cleared[name] = true
		return nil
	case a.ours.folder(kept) == a.theirs.folder(kept): // the same change on both sides, which one has squashed
		return nil
	case a.prefer == keeps && remover.folder(kept) != git.Node{}:
		return a.taken(kept)
	case a.prefer == keeps:
		return a.bringBack(kept, keeper, remover)
	case a.prefer != "":
		keeper.cleared[kept] = true
		return nil
	}
	change := "renamed it " + kept.Local().String()
	if kept == name {
		deltas, err := git.Compare(a.objects, a.base.folder(name).ID, keeper.folder(name).ID)
		if err != nil {
			return err
		}
		var paths []string
		for _, delta := range (&outcome{deltas: deltas}).fileDeltas() {
			paths = append(paths, string(skills.ProfileUnit(name))+"/"+oneLine(delta.Path))
		}
		change = "changed " + someOf(paths)
	}
	if ours == "" {
		return a.conflict("the library has retired %s, and the server has %s. "+
			"Pull with --prefer mine to leave it retired, or with --prefer theirs to have it back",
			name.Local(), change)
	}
	return a.conflict("the server has retired %s, and the library has %s. "+
		"Pull with --prefer mine to keep it, or with --prefer theirs to retire it; its files stay in its /history",
		name.Local(), change)
}

// bringBack has the merge keep an expert as keeper has it, with the Skills that remover removed along with it.
func (a alignment) bringBack(name skills.Name, keeper, remover side) error {
	kept, left := git.FS{Store: a.objects, Root: keeper.root}, git.FS{Store: a.objects, Root: remover.root}
	manifest, err := kept.ReadFile(interop.ManifestOf(skills.ProfileUnit(name)))
	if err != nil {
		return err
	}
	for _, skill := range interop.ListedSkills(manifest) {
		if _, invalid := skills.ParseName(string(skill)); invalid != nil {
			continue // the Contract reports it
		}
		unit := skills.SkillUnit(skill)
		node, err := left.Lookup(string(unit))
		if err == nil && node == (git.Node{}) {
			remover.returned[unit], err = kept.Lookup(string(unit))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a alignment) taken(name skills.Name) error {
	return a.conflict("each gave the name %s to a different expert. /rename the one that has it here, and pull again", name.Local())
}

func (a alignment) conflict(format string, args ...any) error {
	return refusal.New(refusal.MergeConflict,
		"Nothing was changed, because the library and %s conflict: %s. Or merge the two in a clone and push that.",
		a.from, fmt.Sprintf(format, args...))
}

// write commits a side as it is to be merged.
func (t *tracer) write(ctx context.Context, s side, parents ...string) (Revision, error) {
	cleared, placed := map[string]git.Node{}, map[string]git.Node{}
	for name := range s.cleared {
		cleared[string(skills.ProfileUnit(name))] = git.Node{}
	}
	for name, folder := range s.placed {
		placed[string(skills.ProfileUnit(name))] = folder
	}
	for unit, folder := range s.returned {
		placed[string(unit)] = folder
	}
	o, root := &outcome{objects: git.NewOverlay(t.objects)}, s.root
	var err error
	for _, nodes := range []map[string]git.Node{cleared, placed} {
		if root, err = o.objects.Edit(root, nodes); err != nil {
			return "", err
		}
	}
	if err := t.repo.writeRoot(o, root); err != nil {
		return "", err
	}
	line, err := t.repo.Line(ctx, strings.NewReader(string(s.revision)),
		append([]string{"commit-tree", root.String()}, parents...)...)
	return Revision(line), err
}
