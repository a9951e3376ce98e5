package remote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
)

// Pull fetches a branch, by default the remote's own, and has its merge shown as a preview. If
// there is nothing to show or to commit, main just moves, and Pull returns where to.
func (s *Service) Pull(ctx context.Context, caller turn.Caller, branch string) (gitops.Revision, error) {
	return approval.WithGrant(ctx, s.core.Sessions, caller, func(ctx context.Context, call *approval.Call) (gitops.Revision, error) {
		p, err := s.propose(ctx, caller, branch, Options{})
		if err != nil {
			return "", err
		} else if onlyMoves(p) {
			return s.core.Pipeline.Commit(ctx, caller, p.Edit, p.Record())
		}
		return "", call.Show(ctx, p)
	})
}

// AskAndPull is Pull for an owner at the command line. confirm shows them the preview, and if they
// decline there is no revision.
func (s *Service) AskAndPull(ctx context.Context, caller turn.Caller, branch string, o Options, confirm func(turn.Preview) (bool, error)) (gitops.Revision, error) {
	if err := caller.Authorize(); err != nil {
		return "", err
	}
	p, err := s.propose(ctx, caller, branch, o)
	if err != nil {
		return "", err
	}
	if !onlyMoves(p) {
		if agreed, err := confirm(p.Preview); !agreed || err != nil {
			return "", err
		}
	}
	return s.core.Pipeline.Commit(ctx, caller, p.Edit, p.Record())
}

// onlyMoves reports whether p changes no file and no origin, and makes no commit to push.
func onlyMoves(p *pipeline.Proposal) bool {
	return p.Change.Merge.Kind == gitops.FastForward && len(p.Preview.Warnings) == 0
}

func (s *Service) propose(ctx context.Context, caller turn.Caller, typed string, o Options) (*pipeline.Proposal, error) {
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
	fetched, err := s.core.Library.Peer(r).Fetch(ctx, branch)
	if err != nil {
		return nil, err
	}
	r.Branch = branch
	p, err := s.core.Pipeline.ProposeNow(ctx, caller, s.merging(caller, r, fetched))
	return p, withRemedy(err, r)
}

// merging is the Writer for a fetched branch. Running it again does not fetch again.
func (s *Service) merging(caller turn.Caller, from gitops.Remote, fetched *gitops.Incoming) pipeline.Writer {
	return func(ctx context.Context, base *gitops.View) (pipeline.Edit, error) {
		// A conflict, a finding or an origin may name any expert.
		for _, labels := range base.Pack.Labelling() {
			if err := caller.MaySee(labels); err != nil {
				return pipeline.Edit{}, err
			}
		}
		merge, err := fetched.Merge(ctx, base, origins.Trailer)
		if err != nil {
			return pipeline.Edit{}, err
		}
		pulled := turn.Pulled{From: from.String(), Commits: len(merge.Commits), Authors: authors(merge.Commits)}
		return pipeline.Edit{
			Operation: turn.Pull, Pulled: pulled, Subject: subject(merge, from.Branch, pulled.Authors),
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

func subject(merge *gitops.Merge, branch gitops.Branch, authors []string) string {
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
