package gitops

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
)

// maxPacks is the number of packs that triggers a repack. Each publish adds one, and git opens
// them all when it looks for an object that it does not have.
const maxPacks = 16

// Tidy packs each repository tightly, and removes what killed processes left.
// It deletes no object, since a Session may be frozen at a revision that main no longer reaches.
func (l *Library) Tidy(ctx context.Context) error {
	return l.locked(ctx, func(lock *os.File) error {
		err := l.sweepScratch()
		for _, r := range []*registry{l.local, l.builtin} {
			err = errors.Join(err, removeStale(r.dir, refLocks...), r.repack(ctx, lock, "-a", "--keep-unreachable"))
		}
		return l.explainFullDisk(err)
	})
}

// tidyIfDue merges the small packs. It leaves the big ones alone, so its cost
// follows the size of the changes, not of the library.
func (l *Library) tidyIfDue(ctx context.Context, lock *os.File) {
	if countPacks(l.local.packFiles()) < maxPacks {
		return
	}
	if err := errors.Join(l.sweepScratch(), l.local.repack(ctx, lock, "--geometric=2")); err != nil && ctx.Err() == nil {
		l.log.Warn().Err(err).Msg("could not repack the library; the next publish will try again")
	}
}

func (r *registry) repack(ctx context.Context, lock *os.File, how ...string) error {
	_, err := r.git.Holding(lock).Run(ctx, nil, append([]string{"repack", "-q", "-d", "-n", "--no-write-bitmap-index"}, how...)...)
	r.objects.Release()
	return errors.Join(err, removeStale(r.packFolder(), unfinished(r.packFiles())...))
}

// packFiles lists the pack folder, which a repository made by hand may lack.
func (r *registry) packFiles() (names []string) {
	entries, _ := os.ReadDir(r.packFolder())
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func countPacks(names []string) (n int) {
	for _, name := range names {
		if strings.HasSuffix(name, ".idx") {
			n++
		}
	}
	return n
}

// unfinished returns the names that are temporary files of a git that failed or was killed.
func unfinished(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "tmp_") && !strings.HasPrefix(name, ".tmp-") })
}
