package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"

	"amux/gitops/internal/git"
)

// A Distance is how far the library is from a Remote, in commits.
type Distance struct {
	Ahead  int `json:"ahead"`  // that only the library has
	Behind int `json:"behind"` // that only the remote has
}

// remoteFile holds a comparison, beside the local repository. Like the other hints, it is
// ignored if it is missing, damaged or of another version.
const remoteFile = "remote.json"

// A comparison is what was learned at the last contact with a Remote.
type comparison struct {
	Version int    `json:"version"`
	Remote  string `json:"remote"`

	Head Revision `json:"head,omitempty"`
	Tip  Revision `json:"tip,omitempty"` // empty if the remote lacks the branch
	Distance
	Unrelated bool `json:"unrelated,omitempty"`
	// Shared are the newest commits of the library that the remote has been seen with. Lost is
	// one of them that it no longer has.
	Shared []Revision `json:"shared,omitempty"`
	Lost   Revision   `json:"lost,omitempty"`
	// Unlabelled is a revision in whose whole history no expert has a label.
	Unlabelled Revision `json:"unlabelled,omitempty"`
}

func (p Peer) remoteFile() string {
	return filepath.Join(filepath.Dir(p.library.local.dir), remoteFile)
}

func (p Peer) lastComparison() comparison {
	var stored comparison
	data, err := os.ReadFile(p.remoteFile())
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version != hintVersion || stored.Remote != p.remote.String() {
		return comparison{Version: hintVersion, Remote: p.remote.String()}
	}
	return stored
}

func (p Peer) storeComparison(c comparison) {
	err := p.library.inScratch(func(scratch string) error {
		data, _ := json.Marshal(c) // it holds nothing but text and numbers
		return renameio.WriteFile(p.remoteFile(), data, 0o600, renameio.WithTempDir(scratch))
	})
	if err != nil {
		p.library.log.Warn().Err(err).Msg("could not record what the remote has")
	}
}

// sharing returns what is known once the remote is seen to have a revision of the library.
func (c comparison) sharing(revision Revision) comparison {
	return comparison{Version: c.Version, Remote: c.Remote, Head: revision, Tip: revision, Shared: []Revision{revision}, Unlabelled: c.Unlabelled}
}

// obstacle returns the refusal that keeps the two histories from being joined, if there is one.
func (c comparison) obstacle(r Remote) error {
	switch {
	case c.Lost != "" && !r.AcceptRewrite:
		return rewritten(r, c.Lost)
	case c.Unrelated:
		return unrelated(r.Address, r.Branch)
	}
	return nil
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
	c := comparison{Version: last.Version, Remote: last.Remote, Head: head, Unlabelled: last.Unlabelled}
	if tip, exists := tips[p.remote.Branch.ref()]; exists {
		c.Tip = Revision(tip.String())
	}
	switch {
	case c.Head == last.Head && c.Tip == last.Tip:
		return last, nil
	case c.Tip == "":
		c.Ahead, err = p.countSince(ctx, head, nil)
	default:
		err = p.measure(ctx, repo, &c, last.Shared)
	}
	if err == nil {
		p.storeComparison(c)
	}
	return c, err
}

// measure fills in c from its Head and Tip.
func (p Peer) measure(ctx context.Context, repo *scratchRepo, c *comparison, onceShared []Revision) error {
	tree, err := p.library.local.objects.TreeOf(c.Tip.id())
	if err == nil && tree == (git.ID{}) {
		c.Tip, err = repo.fetch(ctx, p.remote, p.remote.Branch)
	}
	if err != nil {
		return err
	}
	d, err := repo.diverge(ctx, c.Head, c.Tip)
	c.Distance, c.Unrelated, c.Shared = Distance{len(d.ours), len(d.theirs)}, len(d.shared) == 0, d.shared
	if c.Lost = d.lost(onceShared); c.Lost != "" {
		c.Shared = onceShared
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
