package gitops

import (
	"context"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/internal/patch"
	"amux/gitops/refusal"
	"amux/skills"
)

// A MergeKind says how main takes in a remote's commits.
type MergeKind int

// The kinds of Merge.
const (
	// MergeCommit adds a commit whose parents are main and the remote's tip.
	MergeCommit MergeKind = iota
	// FastForward moves main to the tip. It is for commits that change no file, when the library
	// has none to push. Without it, two homes would merge each other's merges for ever.
	FastForward
	// Start moves main to the tip, in a library that has only its baseline commit.
	Start
)

// A Merge is what git makes of the library and an Incoming branch. It is previewed and published as
// the Merge of a Change.
type Merge struct {
	Kind MergeKind
	// Commits are those that it brings. The first is the tip, and each comes before its parents.
	Commits []PulledCommit
	// RenamedFrom holds the former name of each expert that it renames, as the Lineage will have it.
	RenamedFrom map[skills.Name]skills.Name

	base     Revision
	incoming *Incoming
	objects  skills.Files // the Incoming's, and those that git's merge wrote
	outcome  *outcome
}

// A PulledCommit is someone else's commit. All of it is their text, which nobody has vouched for.
type PulledCommit struct {
	Commit
	Author string // "NAME <EMAIL>", on one line
	// ChangedSince are the Profiles and Skills that the Merge leaves otherwise than this commit
	// does. They are listed only if it has the trailer that the Merge was asked to watch.
	ChangedSince []skills.Unit

	firstParent Revision
}

// Merge merges the branch into base, and changes nothing. watched is the key of a trailer.
func (in *Incoming) Merge(ctx context.Context, base *View, watched string) (*Merge, error) {
	isNew, err := in.from.isNew(ctx, base)
	if err != nil {
		return nil, err
	}
	m := &Merge{base: base.Revision, incoming: in, objects: in.objects}
	err = in.from.library.withScratchRepo(ctx, func(repo *scratchRepo) error {
		if err := repo.restoreObjects(in.objects); err != nil {
			return err
		}
		d, err := repo.diverge(ctx, base.Revision, in.tip)
		if err != nil {
			return err
		}
		if err := in.check(ctx, base.Revision, d, isNew); err != nil {
			return err
		}
		objects := repo.NewObjects()
		defer objects.Close()
		tree, err := objects.TreeOf(in.tip.id())
		switch {
		case err != nil:
		case isNew:
			m.Kind = Start
		case len(d.ours) > 0:
			// Git would list every file before amux could count them.
			if _, err = git.Compare(&countingStore{Store: objects}, base.files.Root, tree); err == nil {
				tree, err = m.merge(ctx, repo)
			}
		case tree == base.files.Root:
			m.Kind = FastForward
		}
		if err != nil {
			return err
		}
		m.Commits = d.theirs
		if err := m.watch(watched, objects, tree); err != nil {
			return err
		}
		if err := m.load(base, objects, tree); err != nil {
			return err
		}
		return m.findRenames(ctx, repo)
	})
	return m, err
}

// check refuses histories that cannot be merged, or need not be.
func (in *Incoming) check(ctx context.Context, head Revision, d divergence, isNew bool) error {
	if in.branch == in.from.remote.Branch && !isNew && !in.from.remote.AcceptRewrite {
		if lost, err := in.from.lost(ctx, head, d, in.last); err != nil {
			return err
		} else if lost != "" {
			return rewritten(in.from.remote, lost)
		}
	}
	switch {
	case len(d.shared) == 0 && !isNew:
		return unrelated(in.from.remote.Address, in.branch)
	case len(d.theirs) == 0:
		return refusal.New(refusal.NoChange, "The library has every commit of %s of %s, so there is nothing to pull.", in.branch, in.from.remote.Address)
	}
	return nil
}

// merge has git merge two histories that have both moved, and returns the tree.
func (m *Merge) merge(ctx context.Context, repo *scratchRepo) (git.ID, error) {
	tree, conflicts, err := repo.Merge(ctx, repo.path("work"), m.base.id(), m.incoming.tip.id())
	if err != nil {
		return git.ID{}, err
	} else if len(conflicts) > 0 {
		for i, path := range conflicts {
			conflicts[i] = oneLine(path)
		}
		return git.ID{}, refusal.New(refusal.MergeConflict, "Nothing was changed, because the library and %s of %s both changed %s. "+
			"Make those files here as they are there and pull again, or merge the two in a clone and push that.", m.incoming.branch, m.incoming.from.remote.Address, someOf(conflicts))
	}
	m.objects, err = repo.saveObjects()
	return tree, err
}

// watch sets ChangedSince in each commit that has a trailer with this key.
func (m *Merge) watch(key string, objects *git.Objects, merged git.ID) error {
	for i := range m.Commits {
		commit := &m.Commits[i]
		if commit.Trailer(key) == "" {
			continue
		}
		then, err := objects.TreeOf(commit.Revision.id())
		if err != nil {
			return err
		}
		for _, folder := range unitFolders {
			names, err := differing(git.FS{Store: objects, Root: then}, git.FS{Store: objects, Root: merged}, folder)
			if err != nil {
				return err
			}
			for _, name := range names {
				commit.ChangedSince = append(commit.ChangedSince, skills.Unit(folder+"/"+name))
			}
		}
	}
	return nil
}

// load reads what the merged tree has over base into memory, as the outcome of the Merge.
func (m *Merge) load(base *View, objects *git.Objects, merged git.ID) (err error) {
	o := &outcome{objects: git.NewOverlay(base.files.Store), base: base.files.Root, end: merged, patched: &patch.Result{}, merge: m}
	if o.deltas, err = git.Compare(&countingStore{Store: objects}, o.base, o.end); err != nil {
		return err
	}
	if err := o.objects.Copy(objects, git.Node{Mode: git.Folder, ID: merged}); err != nil {
		return err
	}
	var total int64
	for _, delta := range o.deltas {
		if delta.New == (git.Node{}) || delta.New.Mode == git.Submodule {
			continue
		}
		size, err := objects.Size(delta.New.ID)
		if err != nil {
			return err
		} else if total += size; total > maxIncoming {
			return errPullTooLarge
		}
		if err := o.objects.Copy(objects, delta.New); err != nil {
			return err
		}
	}
	m.outcome = o
	return nil
}

// findRenames sets RenamedFrom. It asks git only if experts are both removed and added.
func (m *Merge) findRenames(ctx context.Context, repo *scratchRepo) error {
	removed, added := map[skills.Name]bool{}, map[skills.Name]bool{}
	for _, delta := range m.outcome.fileDeltas() {
		switch name := profileOf(delta.Path); {
		case delta.Path != string(skills.ProfileUnit(name))+"/profile.yaml":
		case !delta.New.IsFile():
			removed[name] = true
		case !delta.Old.IsFile():
			added[name] = true
		}
	}
	if len(removed) == 0 || len(added) == 0 {
		return nil
	}
	moves, err := profileMoves(ctx, repo.Git, m.outcome.base, m.outcome.end)
	m.RenamedFrom = map[skills.Name]skills.Name{}
	for _, move := range moves {
		if removed[move.from] && added[move.to] {
			m.RenamedFrom[move.to] = move.from
			removed[move.from], added[move.to] = false, false
		}
	}
	return err
}

// pulledText returns a text file with the lines that it had before left blank, so that the others
// keep their numbers, and are checked as a patch's are.
func pulledText(before, after []byte) string {
	if len(before) == 0 {
		return string(after)
	}
	had := map[string]bool{}
	for line := range strings.Lines(string(before)) {
		had[strings.TrimRight(line, "\r\n")] = true
	}
	var text strings.Builder
	for line := range strings.Lines(string(after)) {
		if had[strings.TrimRight(line, "\r\n")] {
			line = "\n"
		}
		text.WriteString(line)
	}
	return text.String()
}

// pulledControls is hiddenControls for a Merge. It holds one file at a time.
func (o *outcome) pulledControls() (findings []skills.Finding, _ error) {
	for _, delta := range o.fileDeltas() {
		after, err := o.content(delta.New)
		if err != nil {
			return nil, err
		} else if !skills.IsText(after) || len(skills.HiddenControls(string(after))) == 0 {
			continue
		}
		before, err := o.content(delta.Old)
		if err != nil {
			return nil, err
		}
		number := 0
		for line := range strings.Lines(pulledText(before, after)) {
			number++
			findings = withHiddenControl(findings, delta.Path, patch.Line{Number: number, Text: line})
		}
	}
	return findings, nil
}
