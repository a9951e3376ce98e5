package gitops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops/refusal"
)

// A divergence is how two histories differ.
type divergence struct {
	ours   []Revision     // the commits that only the library has
	theirs []PulledCommit // those that only the remote has, each before its parents
	shared []Revision     // the newest that both have
}

// diverge compares the library's head with a remote's tip, which repo must hold.
func (repo *scratchRepo) diverge(ctx context.Context, head, tip Revision) (divergence, error) {
	if head == tip {
		return divergence{shared: []Revision{head}}, nil
	}
	out, err := repo.Run(ctx, nil, "log", "-z", "--topo-order", "--left-right", "--boundary",
		"--format=%m%x00%P%x00%an <%ae>%x00"+commitFormat, string(head)+"..."+string(tip), "--")
	var d divergence
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 3+commitFields) {
		if len(fields) < 3+commitFields {
			break
		}
		switch commit := parseCommit(fields[3:]); fields[0] {
		case "<":
			d.ours = append(d.ours, commit.Revision)
		case ">":
			parent, _, _ := strings.Cut(fields[1], " ")
			d.theirs = append(d.theirs, PulledCommit{Commit: commit, Author: fmt.Sprintf("%.100s", oneLine(fields[2])), firstParent: Revision(parent)})
		default:
			d.shared = append(d.shared, commit.Revision)
		}
	}
	return d, err
}

// lost returns a commit of the library that the remote once had and now lacks, if there is one.
func (d divergence) lost(onceShared []Revision) Revision {
	if at := slices.IndexFunc(onceShared, func(r Revision) bool { return slices.Contains(d.ours, r) }); at >= 0 {
		return onceShared[at]
	}
	return ""
}

func unrelated(address Address, branch Branch) error {
	return refusal.New(refusal.UnrelatedHistories, "The library and %s of %s have no commit in common, so nothing was changed. Check remote.url and remote.branch. "+
		"To share this library, name an empty repository or a new branch. To join that team, run `amux pull` in a new home, and `amux import` this library's experts there.", branch, address)
}

func rewritten(r Remote, lost Revision) error {
	return refusal.New(refusal.RemoteRewritten, "%s has been rewritten: it had revision %s, and no longer does. Nothing was changed. "+
		"To give it back what it lost, run `amux push --accept-rewrite`, after `amux pull --accept-rewrite` if it has new commits. "+
		"To leave that out for good, run `amux pull` in a new home.", r, lost.Short())
}

// someOf lists names in order, or the first few of many.
func someOf(names []string) string {
	const named = 20
	names = slices.Sorted(slices.Values(names))
	if len(names) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:named], ", "), len(names)-named)
	}
	return strings.Join(names, ", ")
}
