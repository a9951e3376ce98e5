package gitops

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// Pushed says what a push did.
type Pushed struct {
	Distance // from before it
	// Empty says that the library has only its baseline commit. That is not pushed, as it would give an empty
	// server a history which no teammate shares.
	Empty bool
	// Delivered says that the plugin branch has moved.
	Delivered bool
}

// Push gives the Remote the commits that it lacks, and then their rendering on the plugin branch.
// It never forces, and no publication waits for it. The pushes of one home take turns, since a server
// refuses the second of two that meet, even if they bring the same commit.
func (p Peer) Push(ctx context.Context) (pushed Pushed, err error) {
	err = p.library.home.holding(ctx, "push.lock", func(*os.File) error {
		pushed, err = p.push(ctx)
		return err
	})
	return pushed, err
}

func (p Peer) push(ctx context.Context) (pushed Pushed, err error) {
	head, invalid, err := p.library.local.sync(ctx)
	if err != nil {
		return pushed, err
	} else if invalid != nil {
		return pushed, invalid
	}
	if pushed.Empty, err = p.isNew(ctx, head); err != nil {
		return pushed, err
	}
	pushed.Distance, err = p.pushLibrary(ctx, head, pushed.Empty)
	if err != nil || pushed.Empty || p.remote.Plugin.Branch == "" {
		return pushed, err
	}
	if pushed.Delivered, err = p.deliver(ctx, head); refusal.Is(err, refusal.PushRefused) {
		err = refusal.New(refusal.PushRefused, "Revision %s is on the server, but teammates' agents do not get it. %s",
			head.Revision.Short(), err)
	}
	return pushed, err
}

func (p Peer) pushLibrary(ctx context.Context, head *View, isNew bool) (before Distance, err error) {
	err = p.library.home.withScratchRepo(ctx, func(repo *scratchRepo) error {
		c, err := p.compare(ctx, repo, head.Revision)
		if err == nil && isNew {
			c.Ahead = 0
		}
		for before = c.Distance; err == nil && c.Ahead > 0; {
			if c, err = p.clearToPush(ctx, head, c); err != nil {
				break
			}
			if err = p.checkBranch(ctx, c); err != nil {
				break
			}
			failed := p.remote.push(ctx, repo.Git, c.Tip.id(), head.Revision.id(), p.remote.Branch)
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

// checkBranch refuses to begin a branch that nobody chose, beside the one that the team uses.
func (p Peer) checkBranch(ctx context.Context, c comparison) error {
	if c.Tip != "" || !p.remote.Assumed {
		return nil
	}
	usual, err := p.remote.usedBranch(ctx, p.library.home.git)
	if err != nil || usual == "" || usual == p.remote.Branch {
		return err
	}
	return refusal.New(refusal.PushRefused, "The default branch of %s is %s, and it has no %s, so nothing was pushed. "+
		"Set remote.branch in config.yaml to %[2]s, or to %[3]s to begin that branch.", p.remote.Address, usual, p.remote.Branch)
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
		return c, refusal.New(refusal.PushRefused,
			"%s has commits that the library lacks, and amux never forces a push. Send /pull, or run `amux pull`.", p.remote)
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
	out, err := p.library.local.git.Run(ctx, nil, "log", "-z", "--format=", "--raw",
		"--root", "--no-abbrev", "--no-renames", "--diff-merges=first-parent",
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

// A Distance is how far the library is from a Remote, in commits.
type Distance struct {
	Ahead  int `json:"ahead"`  // that only the library has
	Behind int `json:"behind"` // that only the remote has
}

// Compare asks the Remote how far it is from the library, and changes neither. An error says why
// the library cannot be pushed even after a pull. If that is because the remote did not answer
// before ctx ended, the Distance is from the remote as it was last seen.
func (p Peer) Compare(ctx context.Context) (Distance, error) {
	local := context.WithoutCancel(ctx)
	head, _, err := p.library.local.sync(local)
	if err != nil {
		return Distance{}, err
	}
	var c comparison
	failed := p.library.home.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
		c, err = p.compare(ctx, repo, head.Revision)
		return err
	})
	if failed != nil {
		c = p.lastComparison()
		c.Ahead, err = p.countSince(local, head.Revision, c.Shared)
		return c.Distance, cmp.Or(failed, err)
	}
	if isNew, err := p.isNew(local, head); err != nil || isNew {
		return Distance{Behind: c.Behind}, err // its one commit is never pushed
	}
	if c.Ahead == 0 || c.Behind > 0 {
		return c.Distance, c.obstacle(p.remote)
	}
	_, err = p.clearToPush(local, head, c)
	return c.Distance, err
}

// compare fetches only if one side has moved since the last comparison, and the library lacks the remote's tip.
func (p Peer) compare(ctx context.Context, repo *scratchRepo, head Revision) (comparison, error) {
	// Read first: a push that another process records later may be newer than the remote's answer.
	last := p.lastComparison()
	tips, err := p.remote.branches(ctx, repo.Git)
	if err != nil {
		return comparison{}, err
	}
	c := comparison{Version: hintVersion, Remote: p.remote.String(), Head: head, Unlabelled: last.Unlabelled}
	if tip, exists := tips[p.remote.Branch.ref()]; exists {
		c.Tip = Revision(tip.String())
	}
	switch {
	case c.Remote == last.Remote && c.Head == last.Head && c.Tip == last.Tip:
		return last, nil
	case c.Tip == "":
		delete(tips, p.remote.Plugin.Branch.ref()) // which is only a rendering
		c.Emptied = len(tips) == 0 && c.Remote == last.Remote && (last.Tip != "" || last.Emptied)
		c.Shared = last.Shared // the branch may yet come back without them
		c.Ahead, err = p.countSince(ctx, head, nil)
	default:
		err = p.measure(ctx, repo, &c, last)
	}
	if err == nil && (!c.Unrelated || c.Lost != "" || len(last.Shared) == 0) { // a mistaken address erases nothing
		p.storeComparison(last, c)
	}
	return c, err
}

// measure fills in c from its Head and Tip.
func (p Peer) measure(ctx context.Context, repo *scratchRepo, c *comparison, last comparison) error {
	tree, err := p.library.local.objects.TreeOf(c.Tip.id())
	if err == nil && tree == (git.ID{}) {
		c.Tip, err = repo.fetch(ctx, p.remote, p.remote.Branch)
	}
	if err != nil {
		return err
	}
	d, err := repo.diverge(ctx, c.Head, c.Tip)
	if err != nil {
		return err
	}
	c.Distance, c.Unrelated, c.Shared = Distance{len(d.ours), len(d.theirs)}, len(d.shared) == 0, d.shared
	if c.Lost, err = p.lost(ctx, c.Head, d, last); c.Lost != "" {
		c.Shared = append(slices.DeleteFunc(slices.Clone(last.Shared), func(r Revision) bool { return r == c.Lost }), c.Lost)
	}
	return err
}

// countSince counts the commits in head's history that are in none of the others'.
func (p Peer) countSince(ctx context.Context, head Revision, others []Revision) (int, error) {
	args := []string{"rev-list", "--count", "--ignore-missing", head.id().String()}
	for _, other := range others {
		args = append(args, "^"+other.id().String())
	}
	count, err := p.library.local.git.Line(ctx, nil, args...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// isNew reports whether view is the baseline commit that amux began the library with.
func (p Peer) isNew(ctx context.Context, view *View) (bool, error) {
	if len(view.Pack.Profiles())+len(view.Pack.Skills()) > 0 {
		return false, nil
	}
	commits, err := p.library.Log(ctx, Query{From: view.Revision, Limit: 2})
	return len(commits) == 1 && commits[0].Trailer(OperationTrailer) == "baseline", err
}
