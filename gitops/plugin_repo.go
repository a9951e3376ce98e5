package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
)

// A pluginRepo is the repository in which a home renders the plugin branch. It reads the library's objects, and
// the library never reads its own. It is only a cache, which can be deleted at any time.
type pluginRepo struct {
	git.Git

	library *Library
	objects *git.Objects
}

const (
	// renderedRef is this home's latest rendering. The next starts from it, never from what the server has.
	renderedRef = "refs/heads/rendered"
	// seenRef is the branch as the server last had it, which keeps the next fetch small.
	seenRef = "refs/heads/seen"
)

const pluginRepoConfig = `[core]
	bare = true
	logAllRefUpdates = false
[fetch]
	fsckObjects = true
[gc]
	autoDetach = false
	pruneExpire = now
`

// withPluginRepo calls work while no other process does. If that fails with anything but a refusal, the cause may
// be a kill or a crash that damaged the repository, so it calls work once more with a new one.
func (l *Library) withPluginRepo(ctx context.Context, work func(*pluginRepo) error) error {
	dir := filepath.Join(filepath.Dir(l.local.dir), "plugin.git")
	return l.home.holding(ctx, "plugin.lock", func(lock *os.File) error {
		try := func() error {
			if err := initPluginRepo(dir); err != nil {
				return err
			}
			bare := l.home.git.Bare(dir)
			repo := &pluginRepo{bare.Holding(lock), l, bare.NewObjects()}
			defer repo.objects.Close()
			return work(repo)
		}
		err := try()
		if _, refused := errors.AsType[*refusal.Error](err); err == nil || refused || ctx.Err() != nil {
			return err
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		return try()
	})
}

// initPluginRepo writes whichever of the repository's first files are missing.
func initPluginRepo(dir string) error {
	missing := skills.Files{}
	for name, text := range map[string]string{
		"HEAD": "ref: " + renderedRef + "\n", "config": pluginRepoConfig,
		"objects/info/alternates": "../../origin.git/objects\n",
	} {
		if disk.Absent(filepath.Join(dir, name)) {
			missing[name] = skills.File{Data: []byte(text)}
		}
	}
	return errors.Join(missing.Write(dir), os.MkdirAll(filepath.Join(dir, "refs"), 0o700))
}

// fetch gets the remote's plugin branch, unless it was last seen at tip.
func (repo *pluginRepo) fetch(ctx context.Context, r Remote, tip git.ID) error {
	if seen, err := repo.objects.Resolve(seenRef); err != nil || seen == tip {
		return err
	}
	err := r.contact(ctx, git.TransferLimit, func(ctx context.Context, remote git.Remote) (err error) {
		tip, err = repo.Fetch(ctx, remote, r.Plugin.Branch.ref())
		return err
	})
	if err != nil {
		return err
	}
	return repo.keep(ctx, tip)
}

// keep records the server's tip, and lets git tidy up if that is due.
func (repo *pluginRepo) keep(ctx context.Context, tip git.ID) error {
	if _, err := repo.Run(ctx, nil, "update-ref", seenRef, tip.String()); err != nil {
		return err
	}
	_, err := repo.Run(ctx, nil, "gc", "--auto", "--quiet")
	return err
}

// pluginTrailer holds a stamp.
const pluginTrailer = "Amux-Plugin"

// A stamp says what a commit is the rendering of.
type stamp struct {
	format   int
	name     interop.Plugin
	revision Revision
}

// message names no expert, since the library's own commits may be about confidential ones.
func (s stamp) message() string {
	return message("Render revision "+s.revision.Short(),
		[]Trailer{{pluginTrailer, fmt.Sprintf("%d %s %s", s.format, s.name, s.revision)}})
}

// lastStamp returns the newest stamp among the first parents of tip that the options of git log select, if there is one.
func (repo *pluginRepo) lastStamp(ctx context.Context, tip git.ID, options ...string) (s stamp, _ error) {
	value, err := repo.Line(ctx, nil, slices.Concat([]string{"log", "-1", "--first-parent", "--grep=^" + pluginTrailer + ": ",
		"--format=%(trailers:key=" + pluginTrailer + ",valueonly)"}, options, []string{tip.String(), "--"})...)
	_, _ = fmt.Sscan(value, &s.format, &s.name, &s.revision) // a later format may keep only the first word
	return s, err
}

// render returns the tree of head as a plugin. It reads only what differs from the last rendering.
func (repo *pluginRepo) render(ctx context.Context, head *View, want stamp) (git.ID, error) {
	base, before, err := repo.lastRendering(ctx, head, want)
	if err != nil || before == head {
		return base, err
	}
	var (
		stale     []skills.Unit
		selection interop.Selection
	)
	if before != nil {
		stale, err = staleUnits(before, head)
	}
	files := head.files
	switch {
	case before == nil, errors.Is(err, errOutsideUnits), slices.Contains(stale, skills.ManifestUnit):
		base, stale, selection = git.ID{}, nil, interop.Public(head.Pack)
		own := repo.library.local.git.NewObjects() // a publication must not queue behind so many reads
		defer own.Close()
		files.Store = own
	case err != nil:
		return git.ID{}, err
	default:
		selection = interop.PublicAmong(head.Pack, stale)
	}
	err = repo.Amend(ctx, renderedRef, base, want.message(), func(tree git.TreeEditor) error {
		for _, unit := range stale {
			tree.Remove(interop.PluginPath(unit))
		}
		for path, file := range want.name.Manifests() {
			if err := tree.Put(path, file); err != nil {
				return err
			}
		}
		return interop.Render(files, selection, interop.Target{Plugin: want.name}, tree.Put)
	})
	if err != nil {
		return git.ID{}, err
	}
	tree, err := repo.objects.Resolve(renderedRef + "^{tree}")
	if tree == (git.ID{}) {
		err = cmp.Or(err, git.ErrDamaged)
	}
	return tree, err
}

// lastRendering returns the tree that was last rendered in the wanted form, and the View that it shows. That is
// head itself if they are of one revision, and nil if there is no such rendering.
func (repo *pluginRepo) lastRendering(ctx context.Context, head *View, want stamp) (tree git.ID, of *View, err error) {
	commit, err := repo.objects.Resolve(renderedRef)
	if err != nil || commit == (git.ID{}) {
		return tree, nil, err
	}
	last, err := repo.lastStamp(ctx, commit)
	if err != nil || last.format != want.format || last.name != want.name {
		return tree, nil, err
	}
	if tree, err = repo.objects.TreeOf(commit); err != nil || tree == (git.ID{}) {
		return tree, nil, err
	} else if last.revision == head.Revision {
		return tree, head, nil
	}
	of, report, err := repo.library.local.load(head, last.revision)
	if err != nil || !report.OK() {
		return tree, nil, err
	}
	return tree, of, nil
}

// staleUnits returns the Units that may be rendered differently in two Views: those that differ, and those that
// have gained or lost a label through another.
func staleUnits(before, after *View) ([]skills.Unit, error) {
	units, err := differingUnits(before.files, after.files)
	had, has := before.Pack.Labelling(), after.Pack.Labelling()
	for _, labelling := range []skills.Labelling{had, has} {
		for unit := range labelling {
			if name, isSkill := unit.Skill(); isSkill && (len(had[unit]) == 0 || len(has[unit]) == 0) {
				units = append(units, unit)
				for _, user := range after.Pack.Users(name) {
					units = append(units, skills.ProfileUnit(user))
				}
			}
		}
	}
	// Beside the Units there may be loose files, such as skills/README.md.
	units = slices.DeleteFunc(units, func(unit skills.Unit) bool {
		owner, _ := skills.UnitOf(string(unit) + "/file")
		return owner != unit && unit != skills.ManifestUnit
	})
	return slices.Compact(slices.Sorted(slices.Values(units))), err
}
