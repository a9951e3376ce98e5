package gitops

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"amux/gitops/internal/git"
)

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
	failed := p.library.withScratchRepo(ctx, func(repo *scratchRepo) (err error) {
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
	tips, err := repo.branches(ctx, p.remote)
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
