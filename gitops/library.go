// Package gitops is the library of experts: git repositories that are read at
// immutable revisions, previewed in throw-away copies, and moved on by
// compare-and-swap. Several processes may share one.
package gitops

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// A Library reads and publishes the local and builtin Packs of one home. It is safe for concurrent use.
// [Admin] maintains it, [Differ] compares its files, and [Peer] shares it with a team.
type Library struct {
	home           *homeDir
	local, builtin *packRepo
	lineages       lineageCache
	changes        changeIndex
	published      chan struct{}
}

// Open opens the library in home, and creates what is missing of it. The caller must Close it.
func Open(ctx context.Context, home string, log zerolog.Logger) (*Library, error) {
	return OpenAs(ctx, home, Committer{}, log)
}

// OpenAs is Open for a library whose commits have that Committer.
func OpenAs(ctx context.Context, home string, committer Committer, log zerolog.Logger) (*Library, error) {
	h, err := openHome(ctx, home, log)
	if err != nil {
		return nil, err
	}
	h.committer = committer
	l := &Library{home: h, published: make(chan struct{}, 1)}
	if l.local, err = h.openPack(ctx, skills.Local, skills.EmptyPack); err != nil {
		return nil, err
	}
	if l.builtin, err = h.openPack(ctx, skills.Builtin, skills.BuiltinPack); err != nil {
		l.local.objects.Close()
		return nil, err
	}
	if err := h.clearDeadLocks(); err != nil {
		log.Warn().Err(err).Msg("could not remove the locks that a killed git left")
	}
	return l, nil
}

// Exists reports whether home has a library, which Open would otherwise create.
func Exists(home string) bool { return !disk.Absent(repositoryDir(home, skills.Local)) }

// WasOpened reports whether Open has ever run in home. It has not in a home
// that holds only a local origin.git which was copied or recovered there.
func WasOpened(home string) bool {
	return !disk.Absent(repositoryDir(home, skills.Builtin)) ||
		!disk.Absent(filepath.Join(filepath.Dir(repositoryDir(home, skills.Local)), goodFile))
}

// Home returns the absolute path of the folder that holds the library.
func (l *Library) Home() string { return l.home.dir }

// Close ends the git processes that serve reads. Views stop working.
func (l *Library) Close() error {
	l.local.close()
	l.builtin.close()
	return nil
}

func (l *Library) repoOf(namespace skills.Namespace) (*packRepo, error) {
	switch namespace {
	case skills.Local:
		return l.local, nil
	case skills.Builtin:
		return l.builtin, nil
	}
	return nil, refusal.New(refusal.NotFound, "There is no Pack %q. Name an expert as local/NAME or builtin/NAME.", namespace)
}

// Current returns a Pack as main has it now, whichever process put it there. If
// that fails the Contract, it returns the last-known-good revision instead.
func (l *Library) Current(ctx context.Context, namespace skills.Namespace) (*View, error) {
	r, err := l.repoOf(namespace)
	if err != nil {
		return nil, err
	}
	view, _, err := r.sync(ctx)
	return view, err
}

// Latest returns an expert as the Current view of its Pack has it.
func (l *Library) Latest(ctx context.Context, ref skills.Ref) (*Snapshot, error) {
	view, err := l.Current(ctx, ref.Namespace)
	if err != nil {
		return nil, err
	}
	return view.Snapshot(ref)
}

// Valid refuses with library_invalid while the local Pack's main fails the Contract.
func (l *Library) Valid(ctx context.Context) error {
	_, invalid, err := l.local.sync(ctx)
	if err == nil && invalid != nil {
		return invalid
	}
	return err
}

// At returns a Pack as it was at a revision.
func (l *Library) At(ctx context.Context, namespace skills.Namespace, revision Revision) (*View, error) {
	r, err := l.repoOf(namespace)
	if err != nil {
		return nil, err
	}
	current, _, err := r.sync(ctx)
	if err != nil || current.Revision == revision {
		return current, err
	}
	view, report, err := r.load(current, revision)
	if errors.Is(err, errNoCommit) {
		return nil, noRevision(revision)
	} else if err == nil && !report.OK() {
		return nil, violation(report.Findings,
			"Revision %s fails the Contract, so it cannot be used. Choose another.", revision.Short())
	}
	return view, err
}

func noRevision(revision Revision) error {
	return refusal.New(refusal.NotFound, "The library has no revision %q. Name one from its history.", revision)
}

func violation(findings []skills.Finding, format string, args ...any) *refusal.Error {
	refused := refusal.New(refusal.ContractViolation, format, args...)
	refused.Findings = findings
	return refused
}

// Unchecked returns the local Pack at a revision even if that fails the Contract, with as much as can be
// read of it, so that one expert's mistake does not hide the others' past. The View must not be run.
func (l *Library) Unchecked(ctx context.Context, revision Revision) (*View, error) {
	current, _, err := l.local.sync(ctx)
	if err != nil || current.Revision == revision {
		return current, err
	}
	view, _, err := l.local.load(current, revision)
	if errors.Is(err, errNoCommit) {
		return nil, noRevision(revision)
	}
	return view, err
}

// Excerpt is Unchecked, at a cost that does not depend on how much else has changed since. The View has every
// file, but its Pack may have only that Profile or Skill, and so says nothing of labels.
func (l *Library) Excerpt(ctx context.Context, revision Revision, unit skills.Unit) (*View, error) {
	current, _, err := l.local.sync(ctx)
	if err != nil || current.Revision == revision {
		return current, err
	}
	root, err := l.local.objects.TreeOf(revision.id())
	if err != nil || root == (git.ID{}) {
		return nil, cmp.Or(err, noRevision(revision))
	}
	view, objects := newView(revision, git.FS{Store: l.local.objects, Root: root}, nil), git.NewOverlay(l.local.objects)
	part, err := Part{view, []skills.Unit{skills.ManifestUnit, unit}}.tree(objects)
	if errors.Is(err, git.ErrDamaged) {
		return l.Unchecked(ctx, revision)
	} else if err != nil {
		return nil, err
	}
	view.Pack, _, err = loadPack(git.FS{Store: objects, Root: part}, nil)
	return view, err
}

// Unchanged reports whether these Units of a local View are as they were at a
// revision. It reads no file and no history.
func (l *Library) Unchanged(since Revision, now *View, units []skills.Unit) (bool, error) {
	root, err := l.local.objects.TreeOf(since.id())
	if err != nil || root == (git.ID{}) {
		return false, err
	}
	then := git.FS{Store: l.local.objects, Root: root}
	for _, unit := range units {
		was, err := then.Lookup(string(unit))
		if err != nil {
			return false, err
		}
		if is, err := now.files.Lookup(string(unit)); err != nil || is != was {
			return false, err
		}
	}
	return true, nil
}

// GitVersion returns the version of the git that a Library would use, or says why there is none.
func GitVersion(ctx context.Context) (string, error) {
	program, err := git.Find(ctx)
	if err != nil {
		return "", err
	}
	version, err := program.Line(ctx, nil, "version")
	return strings.TrimPrefix(version, "git version "), err
}
