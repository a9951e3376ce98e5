package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"amux/gitops/internal/git"
	"amux/skills"
)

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
func (l *Library) Status(ctx context.Context, namespace skills.Namespace) (Status, error) {
	r, err := l.registry(namespace)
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
func (l *Library) Verify(ctx context.Context) (problems []string, err error) {
	// The lock stops a repack from deleting packs while fsck reads them.
	err = l.locked(ctx, func(*os.File) error {
		for _, namespace := range []skills.Namespace{skills.Local, skills.Builtin} {
			r, _ := l.registry(namespace)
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

func (r *registry) verify(ctx context.Context) ([]string, error) {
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
