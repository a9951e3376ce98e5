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
	// Names says what it does to the names of experts, as the Lineage will have it. For a Start,
	// that is in started, commit by commit.
	Names []NameChange

	base     Revision
	options  MergeOptions
	incoming *Incoming
	objects  skills.Files // the Incoming's, and those that git's merge wrote
	outcome  *outcome
	started  map[Revision][]NameChange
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

// MergeOptions adjust a Merge.
type MergeOptions struct {
	Watched string // the key of a trailer; see PulledCommit
	Prefer  Preference
	// MaySee, if set, is asked about each of the branch's labels before a conflict quotes its lines.
	MaySee func(skills.Labels) error
}

// Merge merges the branch into base, and changes nothing.
func (in *Incoming) Merge(ctx context.Context, base *View, options MergeOptions) (*Merge, error) {
	isNew, err := in.from.isNew(ctx, base)
	if err != nil {
		return nil, err
	}
	lineage, err := in.from.library.Lineage(ctx, base)
	if err != nil {
		return nil, err
	}
	m := &Merge{base: base.Revision, options: options, incoming: in, objects: in.objects}
	err = in.from.library.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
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
			m.started, err = newTracer(repo, objects, &Lineage{}).traceStart(ctx, in.tip)
		case len(d.ours) > 0:
			tree, err = m.merge(ctx, newTracer(repo, objects, lineage), base, tree)
		default:
			if tree == base.files.Root {
				m.Kind = FastForward
			}
			err = m.follow(ctx, newTracer(repo, objects, lineage))
		}
		if err != nil {
			return err
		}
		m.Commits = d.theirs
		if err := m.watch(options.Watched, objects, tree); err != nil {
			return err
		}
		if err := m.load(base, objects, tree); err != nil || isNew || len(d.ours) == 0 {
			return err
		}
		return m.checkCrossing(base, objects)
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
		return refusal.New(refusal.NoChange,
			"The library has every commit of %s of %s, so there is nothing to pull.", in.branch, in.from.remote.Address)
	}
	return nil
}

// follow sets Names, for a tip that has all of the library's commits.
func (m *Merge) follow(ctx context.Context, t *tracer) error {
	err := t.trace(ctx, m.base, m.incoming.tip)
	if err == nil {
		m.Names = t.changes(t.rosters[m.base], t.rosters[m.incoming.tip])
	}
	return err
}

// merge has git merge two histories that have both moved, sets Names, and returns the tree. theirs is the tip's.
func (m *Merge) merge(ctx context.Context, t *tracer, base *View, theirs git.ID) (git.ID, error) {
	// Git would list every file before amux could count them.
	if _, err := git.Compare(&countingStore{Store: t.objects}, base.files.Root, theirs); err != nil {
		return git.ID{}, err
	}
	tip := m.incoming.tip
	fork, err := t.repo.Line(ctx, nil, "merge-base", string(m.base), string(tip))
	if err != nil {
		return git.ID{}, err
	}
	if err := t.trace(ctx, m.base, tip, Revision(fork)); err != nil {
		return git.ID{}, err
	}
	left, right, err := t.align(ctx, m.incoming.remote(), m.options.Prefer, Revision(fork), m.base, tip)
	if err != nil {
		return git.ID{}, err
	}
	tree, conflicts, err := t.repo.MergeCommits(ctx, t.repo.path("work"), left.id(), right.id(), m.options.Prefer.side())
	if err != nil {
		return git.ID{}, err
	} else if len(conflicts) > 0 {
		return git.ID{}, m.refuse(base, git.FS{Store: t.objects, Root: theirs}, conflicts)
	}
	if m.objects, err = t.repo.saveObjects(); err != nil {
		return git.ID{}, err
	}
	merged, err := t.step(ctx, tracedCommit{root: tree, parents: []Revision{m.base, tip}})
	if err == nil {
		m.Names = t.changes(t.rosters[m.base], merged)
	}
	return tree, err
}

// refuse shows what conflicts with the branch, whose files are theirs.
func (m *Merge) refuse(base *View, theirs git.FS, conflicts []git.Conflict) error {
	if m.options.MaySee != nil {
		pack, _, err := loadPack(theirs, base)
		if err != nil {
			return err
		}
		for _, labels := range pack.Labelling() {
			if err := m.options.MaySee(labels); err != nil {
				return err
			}
		}
	}
	return RefuseConflicts("the library and "+m.incoming.remote().String()+" have both changed these", fileConflicts(conflicts))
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

// checkCrossing refuses a merge that breaks the Contract although each side keeps it, as when one
// removes a Skill that the other begins to use. There is then nothing to mend on the server.
func (m *Merge) checkCrossing(base *View, objects *git.Objects) error {
	_, merged, err := loadPack(m.outcome.files(m.outcome.end), base)
	if err != nil || merged.OK() {
		return err
	}
	tip, err := objects.TreeOf(m.incoming.tip.id())
	if err != nil {
		return err
	}
	_, theirs, err := loadPack(git.FS{Store: objects, Root: tip}, base)
	if err != nil || !theirs.OK() {
		return err
	}
	refused := refusal.New(refusal.MergeConflict,
		"Nothing was changed, because the library and %s each keep the Contract, but together would break it. "+
			"Take back the change here that the findings point to, with /restore or /rename, pull again, and then make it anew. "+
			"Or merge the two in a clone, mend the findings, and push that.", m.incoming.remote())
	refused.Findings = merged.Findings
	return refused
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

// pulledControls finds the hidden control characters in the lines that a Merge adds. It reads one file at a time.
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
