package gitops

import (
	"context"
	"maps"
	"os"

	"amux/gitops/internal/git"
	"amux/skills"
)

// InstallBuiltin makes files the builtin Pack, if they keep the Contract. Any expert that this
// binary ships and files lack is added, because amux itself runs those.
func (l *Library) InstallBuiltin(ctx context.Context, files skills.Files) (Revision, error) {
	files, err := withShippedExperts(files)
	if err != nil {
		return "", err
	}
	if _, report := skills.Load(files.FS()); !report.OK() {
		return "", violation(report.Findings, "The Pack fails the Contract, so nothing was installed.")
	}
	objects, nodes := git.NewOverlay(nil), map[string]git.Node{}
	for path, file := range files {
		nodes[path] = objects.Add(file)
	}
	root, err := objects.Edit(git.EmptyTree, nodes)
	if err != nil {
		return "", err
	}
	r := l.builtin
	err = l.home.locked(ctx, func(lock *os.File) error {
		head, err := r.objects.Resolve(mainRef)
		if err != nil {
			return err
		}
		if installed, err := r.objects.TreeOf(head); err != nil || installed == root {
			return err
		}
		if err := removeStale(r.dir, refLocks...); err != nil {
			return err
		}
		return r.git.Holding(lock).Import(ctx, mainRef, head, "Install the builtin Pack\n", files)
	})
	if err != nil {
		return "", err
	}
	view, _, err := r.sync(ctx)
	if err != nil {
		return "", err
	}
	return view.Revision, nil
}

func withShippedExperts(files skills.Files) (skills.Files, error) {
	shipped := skills.BuiltinPack().FS()
	ours, _ := skills.Load(shipped)
	theirs, _ := skills.Load(files.FS())
	whole := maps.Clone(files)
	for _, profile := range ours.Profiles() {
		if _, ok := theirs.Profile(profile.Name); !ok {
			kept, err := skills.Fork(shipped, profile, profile.Name, theirs)
			if err != nil {
				return nil, err
			}
			maps.Copy(whole, kept)
		}
	}
	return whole, nil
}
