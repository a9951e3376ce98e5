package authoring

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/gitops"
	"amux/gitops/refusal"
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
func (e *Editor) History(ctx context.Context, caller turn.Caller, expert skills.Ref) (History, error) {
	history, _, err := e.history(ctx, caller, expert)
	return history, err
}

// history also returns every commit of main.
func (e *Editor) history(ctx context.Context, caller turn.Caller, expert skills.Ref) (History, []gitops.Commit, error) {
	if expert.Namespace != skills.Local {
		return History{}, nil, refusal.New(refusal.InvalidRequest, "Only local experts have a history. Name one as local/NAME.")
	}
	now, err := e.visible(ctx, caller, expert)
	if err != nil {
		return History{}, nil, err
	}
	// A commit that changes only where an expert comes from touches no file.
	var (
		all, touching []gitops.Commit
		logs          errgroup.Group
	)
	logs.Go(func() (err error) {
		all, err = e.library.Log(ctx, gitops.Query{From: now.Revision})
		return err
	})
	logs.Go(func() (err error) {
		touching, err = e.library.Log(ctx, gitops.Query{From: now.Revision, Units: now.Profile.Units()})
		return err
	})
	if err := logs.Wait(); err != nil {
		return History{}, nil, err
	}

	history := History{Expert: expert}
	for _, commit := range all {
		named := slices.Contains(commit.Trailers, gitops.Trailer{Key: expertTrailer, Value: expert.String()})
		if len(touching) > 0 && touching[0].Revision == commit.Revision {
			touching = touching[1:]
		} else if !named {
			continue
		}
		version := Version{
			Revision: commit.Revision, Time: commit.Time.UTC(), Subject: commit.Subject, Operation: turn.Operation(commit.Trailer(gitops.OperationTrailer)),
			ApprovedBy: commit.Trailer(approverTrailer), Evaluation: turn.Verdict(commit.Trailer(evaluationTrailer)),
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

// Restore previews a new commit that puts an expert and its Skills back as they
// were. which is a number from its History, or a revision.
func (e *Editor) Restore(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		history, all, err := e.history(ctx, caller, expert)
		if err != nil {
			return err
		}
		revision := history.resolve(which, all)
		if revision == "" {
			return refusal.New(refusal.NotFound, "%s has no revision %q. Send /history %[1]s, and give a number or an id from it.", expert, which)
		}
		then, err := e.library.At(ctx, skills.Local, revision)
		if err != nil {
			return err
		}
		return e.proposeNow(ctx, caller, r, restoring(expert, then))
	})
}

// resolve returns no revision unless which names exactly one.
func (h History) resolve(which string, all []gitops.Commit) gitops.Revision {
	const shortestID = 7
	if len(which) < shortestID {
		if n, err := strconv.Atoi(strings.TrimPrefix(which, "#")); err == nil && 1 <= n && n <= h.Total {
			return h.Versions[h.Total-n].Revision
		}
		return ""
	}
	var found gitops.Revision
	for _, commit := range all {
		if strings.HasPrefix(string(commit.Revision), strings.ToLower(which)) {
			if found != "" {
				return ""
			}
			found = commit.Revision
		}
	}
	return found
}

func restoring(expert skills.Ref, then *gitops.View) writer {
	return func(_ context.Context, base *gitops.View) (edit, error) {
		old, existed := then.Pack.Profile(expert.Name)
		if !existed {
			return edit{}, refusal.New(refusal.NotFound, "%s did not exist at revision %s. Send /history %[1]s, and choose from it.", expert, then.Revision.Short())
		}
		files, err := skills.ReadUnits(then.FS, old.Units()...)
		if err != nil {
			return edit{}, err
		}
		// Skills that were made for it since go too, unless another expert has taken them up.
		var added []skills.Unit
		now, _ := base.Pack.Profile(expert.Name)
		for _, skill := range now.Skills {
			if _, old := then.Pack.Skill(skill); !old && len(base.Pack.Users(skill)) == 1 {
				added = append(added, skills.SkillUnit(skill))
			}
		}
		return edit{
			operation: turn.Revert, target: expert, subject: fmt.Sprintf("%s: restore revision %s", expert, then.Revision.Short()),
			change: gitops.Change{Base: base.Revision, Target: expert.Name, Remove: added, Put: files},
		}, nil
	}
}
