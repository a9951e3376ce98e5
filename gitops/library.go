// Package gitops is the library of experts: git repositories that are read at
// immutable revisions, previewed in throw-away copies, and moved on by
// compare-and-swap. Several processes may share one.
package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// A Library is the local and builtin Packs of one home. It is safe for concurrent use.
type Library struct {
	home           string
	git            git.Git
	log            zerolog.Logger
	local, builtin *registry
	lineages       lineageCache
	published      chan struct{}
}

// Open opens the library in home, and creates what is missing of it. The caller must Close it.
func Open(ctx context.Context, home string, log zerolog.Logger) (*Library, error) {
	l, err := newLibrary(ctx, home, log)
	if err != nil {
		return nil, err
	}
	if l.local, err = l.openRegistry(ctx, skills.Local, skills.EmptyPack); err != nil {
		return nil, err
	}
	if l.builtin, err = l.openRegistry(ctx, skills.Builtin, skills.BuiltinPack); err != nil {
		l.local.objects.Close()
		return nil, err
	}
	if err := l.clearDeadLocks(); err != nil {
		log.Warn().Err(err).Msg("could not remove the locks that a killed git left")
	}
	return l, nil
}

// newLibrary returns a Library with no Pack open.
func newLibrary(ctx context.Context, home string, log zerolog.Logger) (*Library, error) {
	program, err := git.Find(ctx)
	if err != nil {
		return nil, err
	}
	if home, err = filepath.Abs(home); err != nil {
		return nil, err
	}
	l := &Library{home: home, git: program, log: log, published: make(chan struct{}, 1)}
	return l, l.sweepScratch()
}

// Exists reports whether home has a library, which Open would otherwise create.
func Exists(home string) bool { return !absent(repositoryDir(home, skills.Local)) }

// WasOpened reports whether Open has ever run in home. It has not in a home
// that holds only a local origin.git which was copied or recovered there.
func WasOpened(home string) bool {
	return !absent(repositoryDir(home, skills.Builtin)) || !absent(filepath.Join(filepath.Dir(repositoryDir(home, skills.Local)), goodFile))
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Close ends the git processes that serve reads. Views stop working.
func (l *Library) Close() error {
	l.local.close()
	l.builtin.close()
	return nil
}

func (l *Library) registry(namespace skills.Namespace) (*registry, error) {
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
	r, err := l.registry(namespace)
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
	r, err := l.registry(namespace)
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
		return nil, violation(report.Findings, "Revision %s fails the Contract, so it cannot be used. Choose another.", revision.Short())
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
