package gitops

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A Counterpart is one expert as a backup's library knows it, and as this library does. The two may have
// come by different first parents, and so count a name's generations differently.
type Counterpart struct {
	Saved Identity
	Here  Identity // not Known if this library has never held it
}

// Counterparts returns each expert that the library in a backup has held, and that library's Lineage. If the
// two libraries have no commit in common, two experts count as the same if they have one name and share a file.
func (a Admin) Counterparts(ctx context.Context, file string) (found []Counterpart, saved *Lineage, err error) {
	l := a.library
	here, err := l.lineageNow(ctx)
	if err != nil {
		return nil, nil, err
	}
	err = l.home.scratch.Use(func(home string) error {
		backup, err := l.home.openBackupIn(ctx, file, home)
		if err != nil {
			return err
		}
		defer backup.Close()
		if saved, err = backup.lineageNow(ctx); err != nil {
			return err
		}
		related := slices.ContainsFunc(saved.commits, func(c Commit) bool { _, ok := here.position[c.Revision]; return ok })
		elsewhere := map[int]sighting{} // by the index in found
		for i, s := range saved.spans {
			if s.previous != none {
				continue
			}
			c := Counterpart{Saved: saved.identity(i)}
			last := c.Saved.Last()
			name, existed := c.Saved.NameAt(last)
			switch _, onMain := here.position[last]; {
			case onMain:
				c.Here = here.At(name, last)
			case existed && related:
				elsewhere[len(found)] = sighting{name, last}
			case !c.Saved.Retired():
				folder := string(skills.ProfileUnit(name))
				was, wasErr := folderAt(backup.local.objects, last, folder)
				is, isErr := folderAt(l.local.objects, here.head(), folder)
				if err := errors.Join(wasErr, isErr); err != nil {
					return err
				} else if sharedEntries(was, is) > 0 {
					c.Here = here.At(name, here.head())
				}
			}
			found = append(found, c)
		}
		if len(elsewhere) == 0 {
			return nil
		}
		return a.traceInto(ctx, here, repositoryDir(home, skills.Local), elsewhere, func(i int, id Identity) { found[i].Here = id })
	})
	return found, saved, err
}

func (l *Library) lineageNow(ctx context.Context) (*Lineage, error) {
	now, _, err := l.local.sync(ctx)
	if err != nil {
		return nil, err
	}
	return l.Lineage(ctx, now)
}

// openBackupIn unpacks a backup into a new home, and opens its library.
func (h *homeDir) openBackupIn(ctx context.Context, file, into string) (*Library, error) {
	if err := Recover(ctx, into, file, h.log, func(string) error { return nil }); err != nil {
		return nil, err
	}
	return Open(ctx, into, h.log)
}

// traceInto calls found for each expert, seen in another repository, that main has held.
func (a Admin) traceInto(
	ctx context.Context, here *Lineage, repository string, wanted map[int]sighting, found func(int, Identity),
) error {
	return a.library.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		alternates := git.Quote(filepath.Join(a.library.local.dir,
			"objects")) + "\n" + git.Quote(filepath.Join(repository, "objects")) + "\n"
		if err := os.WriteFile(repo.path("git", "objects", "info", "alternates"), []byte(alternates), 0o600); err != nil {
			return err
		}
		objects := repo.NewObjects()
		defer objects.Close()
		tips := map[Revision]bool{here.head(): true}
		for _, s := range wanted {
			tips[s.revision] = true
		}
		t := newTracer(repo, objects, here)
		if err := t.trace(ctx, slices.Sorted(maps.Keys(tips))...); err != nil {
			return err
		}
		now := t.rosters[here.head()]
		for i, s := range wanted {
			e := now.resolve(t.rosters[s.revision].holders[s.name])
			if name := now.nameOf(e); name != "" {
				found(i, here.At(name, here.head()))
			} else if last, ok := t.seen[e]; ok {
				found(i, here.At(last.name, last.revision))
			}
		}
		return nil
	})
}
