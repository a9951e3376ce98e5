package catalog

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/access"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
	"amux/skills"
)

// A History is some of the revisions that touched an expert or its Skills, newest first.
type History struct {
	Expert   skills.Ref
	Versions []Version
	Total    int // the number of the newest, which is the expert as it is now
}

// A Version is one entry of a History. The oldest is number 1.
type Version struct {
	Number     int             `json:"number"`
	Revision   gitops.Revision `json:"revision"`
	Time       time.Time       `json:"time"`
	Operation  turn.Operation  `json:"operation"`
	Subject    string          `json:"subject"`
	ApprovedBy string          `json:"approved_by"`
	Evaluation turn.Verdict    `json:"evaluation,omitempty"`
}

// History returns the whole History of a local expert.
func (c *Catalog) History(ctx context.Context, caller turn.Caller, expert skills.Ref) (History, error) {
	history, _, err := c.history(ctx, caller, expert)
	return history, err
}

// history also returns every commit of main.
func (c *Catalog) history(ctx context.Context, caller turn.Caller, expert skills.Ref) (History, []gitops.Commit, error) {
	if expert.Namespace != skills.Local {
		return History{}, nil, refusal.New(refusal.InvalidRequest, "Only local experts have a history. Name one as local/NAME.")
	}
	now, err := access.Visible(ctx, c.core.Library, caller, expert)
	if err != nil {
		return History{}, nil, err
	}
	// A commit that changes only an expert's origin touches no file, so both logs are needed.
	var (
		all, touching []gitops.Commit
		logs          errgroup.Group
	)
	logs.Go(func() (err error) {
		all, err = c.core.Library.Log(ctx, gitops.Query{From: now.Revision})
		return err
	})
	logs.Go(func() (err error) {
		touching, err = c.core.Library.Log(ctx, gitops.Query{From: now.Revision, Units: now.Profile.Units()})
		return err
	})
	if err := logs.Wait(); err != nil {
		return History{}, nil, err
	}

	history := History{Expert: expert}
	for _, commit := range all {
		named := slices.Contains(commit.Trailers, gitops.Trailer{Key: pipeline.ExpertTrailer, Value: expert.String()})
		if len(touching) > 0 && touching[0].Revision == commit.Revision {
			touching = touching[1:]
		} else if !named {
			continue
		}
		version := Version{
			Revision: commit.Revision, Time: commit.Time.UTC(), Subject: commit.Subject, Operation: turn.Operation(commit.Trailer(gitops.OperationTrailer)),
			ApprovedBy: commit.Trailer(pipeline.ApproverTrailer), Evaluation: turn.Verdict(commit.Trailer(pipeline.EvaluationTrailer)),
		}
		history.Versions = append(history.Versions, version)
		if named && version.Operation == turn.Create {
			break // its Skills may be older than it is
		}
	}
	history.Total = len(history.Versions)
	for i := range history.Versions {
		history.Versions[i].Number = history.Total - i
	}
	return history, all, nil
}

// Version returns the library as it was at one version of an expert. which is a
// number from the expert's History, or the id of a commit of main.
func (c *Catalog) Version(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) (*gitops.View, error) {
	history, all, err := c.history(ctx, caller, expert)
	if err != nil {
		return nil, err
	}
	const shortestID = 7 // anything shorter is read as a number
	var revision gitops.Revision
	if len(which) >= shortestID {
		revision, _ = gitops.ResolveAmong(which, all) // the refusal below says more
	} else if n, err := strconv.Atoi(strings.TrimPrefix(which, "#")); err == nil && 1 <= n && n <= history.Total {
		revision = history.Versions[history.Total-n].Revision
	}
	if revision == "" {
		return nil, refusal.New(refusal.NotFound, "%s has no revision %q. Send /history %[1]s, and give a number or an id from it.", expert, which)
	}
	return c.core.Library.At(ctx, skills.Local, revision)
}
