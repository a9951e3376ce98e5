package gitops

import (
	"context"
	"errors"
	"maps"
	"slices"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/interop"
)

// A PluginBranch is the branch of a Remote's repository from which coding agents install the library.
// The zero PluginBranch is none.
type PluginBranch struct {
	Branch Branch
	Name   interop.Plugin
}

// deliver makes the plugin branch the rendering of head, which the remote has. It reports whether it pushed.
// It takes no lock that a publication waits for.
func (p Peer) deliver(ctx context.Context, head *View) (pushed bool, err error) {
	err = p.library.withPluginRepo(ctx, func(repo *pluginRepo) error {
		tip, tree, err := p.nextDelivery(ctx, repo, head)
		if err != nil || tree == (git.ID{}) {
			return err
		}
		var parents []git.ID
		if tip != (git.ID{}) {
			parents = append(parents, tip)
		}
		commit, err := p.library.home.committer.commit(ctx, repo.Git, tree, p.stamp(head).message(), parents...)
		if err != nil {
			return err
		}
		if err := p.remote.push(ctx, repo.Git, tip, commit, p.remote.Plugin.Branch); err != nil {
			return err
		}
		pushed = true
		return repo.keep(ctx, commit)
	})
	return pushed, err
}

func (p Peer) stamp(head *View) stamp {
	return stamp{interop.PluginFormat, p.remote.Plugin.Name, head.Revision}
}

// nextDelivery returns the tip of the plugin branch, and the tree that should follow it, if one should.
func (p Peer) nextDelivery(ctx context.Context, repo *pluginRepo, head *View) (tip, tree git.ID, err error) {
	tips, err := p.remote.branches(ctx, p.library.home.git)
	if err != nil {
		return tip, tree, refusal.From(err) // the pluginRepo is not at fault
	}
	if tip = tips[p.remote.Plugin.Branch.ref()]; tip != (git.ID{}) {
		if err := repo.fetch(ctx, p.remote, tip); err != nil {
			return tip, tree, err
		}
		if may, err := p.mayFollow(ctx, repo, tip, head, tips[p.remote.Branch.ref()]); !may || err != nil {
			return tip, tree, err
		}
	}
	if tree, err = repo.render(ctx, head, p.stamp(head)); err != nil {
		return tip, tree, err
	}
	if has, err := repo.objects.TreeOf(tip); err != nil || has == tree {
		return tip, git.ID{}, err
	}
	return tip, tree, nil
}

// mayFollow reports whether the rendering of head belongs on top of tip. shared is the remote's tip of the library.
func (p Peer) mayFollow(ctx context.Context, repo *pluginRepo, tip git.ID, head *View, shared git.ID) (bool, error) {
	branch := p.remote.Plugin.Branch
	if first, err := repo.lastStamp(ctx, tip, "--max-parents=0"); err != nil {
		return false, err
	} else if first == (stamp{}) {
		return false, refusal.New(refusal.PushRefused, "%s has a branch %s that amux did not begin. "+
			"Delete or rename that branch, or set remote.plugin_branch in config.yaml to another name.", p.remote.Address, branch)
	}
	last, err := repo.lastStamp(ctx, tip)
	switch {
	case err != nil:
		return false, err
	case last.format > interop.PluginFormat:
		return false, refusal.New(refusal.PushRefused, "The branch %s has format %d, "+
			"and this amux writes format %d. Install a newer amux.", branch, last.format, interop.PluginFormat)
	case last.name != p.remote.Plugin.Name && p.remote.Unasked: // two homes would undo each other for ever
		return false, refusal.New(refusal.PushRefused, "The branch %s holds the plugin %q. "+
			"Set remote.plugin_name to that, or run `amux push` to rename the plugin.", branch, last.name)
	case shared == head.Revision.id():
		return true, nil
	}
	// The server has gone on, and a home that pulled may have delivered more than this one has.
	if known, err := p.library.local.objects.TreeOf(last.revision.id()); err != nil || known == (git.ID{}) {
		return false, err
	}
	newer, err := p.countSince(ctx, last.revision, []Revision{head.Revision})
	return newer == 0, err
}

// ErrNotDelivered says that a push would change the plugin branch.
var ErrNotDelivered = errors.New("the plugin branch lacks the library's latest revision; run `amux push`")

// CheckPlugin says why the plugin branch is not the rendering of the library. It changes nothing on the server.
func (p Peer) CheckPlugin(ctx context.Context) error {
	head, _, err := p.library.local.sync(ctx)
	if err != nil {
		return err
	}
	if isNew, err := p.isNew(ctx, head); isNew || err != nil {
		return err
	}
	var next git.ID
	err = p.library.withPluginRepo(ctx, func(repo *pluginRepo) (err error) {
		_, next, err = p.nextDelivery(ctx, repo, head)
		return err
	})
	if err == nil && next != (git.ID{}) {
		return ErrNotDelivered
	}
	return err
}

// Delivered returns those of now's Units that had no label when the remote was last seen with the library's
// commits, so that the plugin branch has them, perhaps under an earlier name. It contacts nobody.
func (p Peer) Delivered(ctx context.Context, now *View, units []skills.Unit) (delivered []skills.Unit, _ error) {
	lineage, err := p.library.Lineage(ctx, now)
	if err != nil {
		return nil, err
	}
	for _, revision := range p.lastComparison().Shared {
		then, err := p.library.Unchecked(ctx, revision)
		if refusal.Is(err, refusal.NotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		present := map[skills.Unit]skills.Unit{}
		for _, unit := range units {
			name, isProfile := unit.Profile()
			if earlier, known := lineage.Named(name).NameAt(revision); isProfile && known {
				present[skills.ProfileUnit(earlier)] = unit
			} else {
				present[unit] = unit
			}
		}
		public := interop.PublicAmong(then.Pack, slices.Collect(maps.Keys(present)))
		for _, expert := range public.Experts {
			delivered = append(delivered, present[skills.ProfileUnit(expert.Name)])
		}
		for _, skill := range public.Skills {
			delivered = append(delivered, skills.SkillUnit(skill))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(delivered))), nil
}
