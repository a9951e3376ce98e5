package gitops

import (
	"bytes"
	"context"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// Published receives a value after this Library has committed to the local Pack. Several
// commits may share one value, and a commit never waits for it to be taken.
func (l *Library) Published() <-chan struct{} { return l.published }

// Push gives the Remote the commits that it lacks, and returns their Distance from before that.
// It never forces. It takes no lock, so no publication waits for it.
//
// A library that has only its baseline commit is not pushed: that would give an empty server a
// history which no teammate shares.
func (p Peer) Push(ctx context.Context) (before Distance, err error) {
	head, invalid, err := p.library.local.sync(ctx)
	if err != nil {
		return Distance{}, err
	} else if invalid != nil {
		return Distance{}, invalid
	}
	isNew, err := p.isNew(ctx, head)
	if err != nil {
		return Distance{}, err
	}
	err = p.library.withScratchRepo(ctx, func(repo *scratchRepo) error {
		c, err := p.compare(ctx, repo, head.Revision)
		if err == nil && isNew {
			c.Ahead = 0
		}
		for before = c.Distance; err == nil && c.Ahead > 0; {
			if c, err = p.clearToPush(ctx, head, c); err != nil {
				break
			}
			failed := p.remote.contact(ctx, unattendedLimit, func(ctx context.Context, remote git.Remote) error {
				return repo.Push(ctx, remote, c.Tip.id(), head.Revision.id(), p.remote.Branch.ref())
			})
			if failed == nil {
				p.storeComparison(c, c.sharing(p.remote, head.Revision))
				break
			}
			// Someone else may have pushed meanwhile, perhaps these very commits.
			tried := c.Tip
			if c, err = p.compare(ctx, repo, head.Revision); err != nil || c.Tip == tried {
				return failed
			}
		}
		return err
	})
	return before, err
}

// clearToPush refuses unless head may be pushed. It returns c with what it has learned.
func (p Peer) clearToPush(ctx context.Context, head *View, c comparison) (comparison, error) {
	if err := c.obstacle(p.remote); err != nil {
		return c, err
	}
	if c.Emptied && p.remote.Unasked { // making a repository anew is one way to be rid of a commit
		return c, refusal.New(refusal.RemoteRewritten, "%s has been emptied, so amux has stopped pushing. "+
			"To give it the library's whole history again, run `amux push`.", p.remote.Address)
	}
	if c.Behind > 0 {
		return c, refusal.New(refusal.PushRefused, "%s has commits that the library lacks, and amux never forces a push. Send /pull, or run `amux pull`.", p.remote)
	}
	if p.remote.Confidential {
		return c, nil
	}
	labelled, err := p.everLabelled(ctx, head, c.Unlabelled)
	if err == nil && labelled {
		err = refusal.New(refusal.PushRefused, "The library holds or once held a labelled expert, so it was not pushed. "+
			"If everyone who can read %s may read that expert, set remote.confidential to true.", p.remote.Address)
	}
	c.Unlabelled = head.Revision
	return c, err
}

// everLabelled reports whether any commit that a push of head would send gives an expert a label.
// The history of unlabelled, if that is set, is known not to.
func (p Peer) everLabelled(ctx context.Context, head *View, unlabelled Revision) (bool, error) {
	if len(head.Pack.Labelling()) > 0 {
		return true, nil
	}
	out, err := p.library.local.git.Run(ctx, nil, "log", "-z", "--format=", "--raw", "--root", "--no-abbrev", "--no-renames", "--diff-merges=first-parent",
		"--diff-filter=d", "--ignore-missing", string(head.Revision), "^"+unlabelled.id().String(), "--")
	if err != nil {
		return false, err
	}
	// Each record is ":MODE MODE ID ID STATUS", then the path.
	fields := strings.Split(string(out), "\x00")
	for ; len(fields) > 1; fields = fields[2:] {
		unit, _ := skills.UnitOf(fields[1])
		if _, isProfile := unit.Profile(); !isProfile || fields[1] != string(unit)+"/profile.yaml" {
			continue
		}
		id, err := git.ParseID(strings.Fields(fields[0])[3])
		if err != nil {
			return false, err
		}
		if profile, err := p.library.local.objects.Blob(id); err != nil || hasLabels(profile) {
			return true, err
		}
	}
	return false, nil
}

// hasLabels reads a profile.yaml that may never have kept the Contract, so it errs towards true.
func hasLabels(profile []byte) bool {
	var parsed struct{ Labels []any }
	if yaml.Unmarshal(profile, &parsed) != nil {
		return bytes.Contains(profile, []byte("labels"))
	}
	return len(parsed.Labels) > 0
}
