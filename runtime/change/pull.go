package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// Pull fetches a branch, by default the remote's own, and asks the owner about its merge. If there is
// nothing to show or to commit, main just moves. There is a revision only if main has moved.
func (s *Remote) Pull(ctx context.Context, owner Asker, branch string, o RemoteOptions) (gitops.Revision, error) {
	caller := owner.Caller()
	if err := caller.Authorize(); err != nil {
		return "", err
	}
	p, err := s.propose(ctx, caller, branch, o)
	if err != nil {
		return "", err
	} else if onlyMoves(p) {
		return s.pipeline.Commit(ctx, caller, p.Edit, p.Record())
	}
	return owner.Ask(ctx, p)
}

// onlyMoves reports whether p changes no file and no origin, and makes no commit to push.
func onlyMoves(p *Proposal) bool {
	return p.Change.Merge.Kind == gitops.FastForward && len(p.Preview.Warnings) == 0
}

func (s *Remote) propose(ctx context.Context, caller turn.Caller, typed string, o RemoteOptions) (*Proposal, error) {
	r, err := s.remote(o)
	if err != nil {
		return nil, err
	}
	branch := r.Branch
	if typed != "" {
		if branch, err = gitops.ParseBranch(typed); err != nil {
			return nil, err
		}
	}
	fetched, err := s.pipeline.Library.Peer(r).Fetch(ctx, branch)
	if err != nil {
		return nil, err
	}
	r.Branch = branch
	p, err := s.pipeline.ProposeNow(ctx, caller, merging(r, fetched))
	return p, withRemedy(err, r)
}

// merging is the Writer for a fetched branch. Running it again does not fetch again.
func merging(from gitops.Remote, fetched *gitops.Incoming) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		// A conflict, a finding or an origin may name any expert.
		for _, labels := range base.Pack.Labelling() {
			if err := base.Caller.MaySee(labels); err != nil {
				return Edit{}, err
			}
		}
		merge, err := fetched.Merge(ctx, base.View, experts.IsOriginTrailer)
		if err != nil {
			return Edit{}, err
		}
		pulled := turn.Pulled{From: from.String(), Commits: len(merge.Commits), Authors: authors(merge.Commits)}
		return Edit{
			Operation: turn.Pull, Pulled: pulled, Subject: pullSubject(merge, from.Branch, pulled.Authors),
			Change: gitops.Change{Base: base.Revision, Merge: merge, MayBeEmpty: true},
		}, nil
	}
}

func authors(commits []gitops.PulledCommit) (names []string) {
	for _, commit := range commits {
		names = append(names, commit.Author)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func pullSubject(merge *gitops.Merge, branch gitops.Branch, authors []string) string {
	if merge.Kind == gitops.Start { // history lists the commits themselves, and this stands for the last
		return merge.Commits[0].Subject
	}
	const named = 2
	line := fmt.Sprintf("Pull %s, with commits by %s", branch, strings.Join(authors[:min(named, len(authors))], ", "))
	if len(authors) > named {
		line += fmt.Sprintf(" and %d more", len(authors)-named)
	}
	return line
}

// withRemedy rewords the refusals whose usual next step is to mend a patch.
func withRemedy(err error, from gitops.Remote) error {
	switch {
	case refusal.Is(err, refusal.ContractViolation):
		refusal.From(err).Message = fmt.Sprintf("With %s merged in, the library would break the Contract, so nothing was changed. "+
			"Mend every finding in a clone, check it with `amux check`, push that, and pull again.", from)
	case refusal.Is(err, refusal.Incompatible):
		refusal.From(err).Message = fmt.Sprintf("Pulling %s would break what depends on the library, so nothing was changed. "+
			"Mend every reason, or first make the same change here, if need be with `amux admin rehearse REF PATCH`. Then pull again.", from)
	}
	return err
}
