package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

// An Admin maintains a Library: it backs it up, recovers it, inspects it and tidies it.
type Admin struct{ library *Library }

// Admin returns the Admin of l.
func (l *Library) Admin() Admin { return Admin{l} }

// A Status describes one Pack's repository. Origin is that repository's path.
type Status struct {
	Origin string `json:"origin"`
	// Main is empty if the branch is missing.
	Main Revision `json:"main"`
	// Serving equals Main, unless Main has Findings.
	Serving   Revision         `json:"serving"`
	Findings  []skills.Finding `json:"findings"`
	Revisions int              `json:"revisions"`
	Experts   int              `json:"experts"`
	Skills    int              `json:"skills"`
	Packs     int              `json:"packs"`
	Bytes     int64            `json:"bytes"`
}

// Status describes a Pack's repository without reading all of it.
func (a Admin) Status(ctx context.Context, namespace skills.Namespace) (Status, error) {
	r, err := a.library.repoOf(namespace)
	if err != nil {
		return Status{}, err
	}
	served, invalid, err := r.sync(ctx)
	if err != nil {
		return Status{}, err
	}
	s := Status{
		Origin: r.dir, Main: served.Revision, Serving: served.Revision, Findings: []skills.Finding{},
		Experts: len(served.Pack.Profiles()), Skills: len(served.Pack.Skills()), Packs: countPacks(r.packFiles()), Bytes: diskUse(r.dir),
	}
	if invalid != nil {
		head, err := r.objects.Resolve(mainRef)
		if s.Main, s.Findings = "", invalid.Findings; err != nil || head == (git.ID{}) {
			return s, err
		}
		s.Main = Revision(head.String())
	}
	count, err := r.git.Line(ctx, nil, "rev-list", "--count", "--first-parent", string(s.Main))
	if err != nil {
		return s, err
	}
	s.Revisions, err = strconv.Atoi(count)
	return s, err
}

// diskUse adds up the files under dir, which may come and go meanwhile.
func diskUse(dir string) (size int64) {
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// Verify reads every object of both Packs, and runs the whole Contract on their
// main branches, trusting no index. It returns a line for each problem.
func (a Admin) Verify(ctx context.Context) (problems []string, err error) {
	// The lock stops a repack from deleting packs while fsck reads them.
	err = a.library.home.locked(ctx, func(*os.File) error {
		for _, namespace := range []skills.Namespace{skills.Local, skills.Builtin} {
			r, _ := a.library.repoOf(namespace)
			found, err := r.verify(ctx)
			if err != nil {
				return err
			}
			for _, problem := range found {
				problems = append(problems, fmt.Sprintf("%s: %s", namespace, problem))
			}
		}
		return nil
	})
	return problems, err
}

func (r *packRepo) verify(ctx context.Context) ([]string, error) {
	problems, err := r.git.Fsck(ctx)
	if err != nil || len(problems) > 0 {
		return problems, err
	}
	head, err := r.objects.Resolve(mainRef)
	if err != nil {
		return nil, err
	}
	_, report, err := r.load(nil, Revision(head.String()))
	if errors.Is(err, errNoCommit) {
		return []string{missingMain.String()}, nil
	}
	for _, finding := range report.Findings {
		problems = append(problems, finding.String())
	}
	return problems, err
}

// Tidy packs each repository tightly, and removes what killed processes left.
// It deletes no object, since a Session may be frozen at a revision that main no longer reaches.
func (a Admin) Tidy(ctx context.Context) error {
	l := a.library
	return l.home.locked(ctx, func(lock *os.File) error {
		err := l.home.scratch.Sweep(l.home.log)
		for _, r := range []*packRepo{l.local, l.builtin} {
			err = errors.Join(err, removeStale(r.dir, refLocks...), r.repack(ctx, lock, "-a", "--keep-unreachable"))
		}
		return l.home.scratch.ExplainFullDisk(err)
	})
}

// Resolve returns the local Pack's revision whose id begins with prefix, whether
// or not it is in main's history.
func (a Admin) Resolve(ctx context.Context, prefix string) (Revision, error) {
	if err := checkPrefix(prefix); err != nil {
		return "", err
	}
	objects, err := a.library.local.git.Line(ctx, nil, "rev-parse", "--disambiguate="+strings.ToLower(prefix))
	if err != nil {
		return "", err
	}
	var commits []Commit
	for id := range strings.FieldsSeq(objects) {
		if tree, err := a.library.local.objects.TreeOf(Revision(id).id()); err != nil {
			return "", err
		} else if tree != (git.ID{}) {
			commits = append(commits, Commit{Revision: Revision(id)})
		}
	}
	return ResolveAmong(prefix, commits)
}
