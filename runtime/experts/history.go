package experts

import (
	"context"
	"slices"
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A History is some of the revisions that touched an expert or its Skills, newest first.
type History struct {
	Expert   skills.Ref
	Versions []Version
	Total    int // the number of the newest, which is the expert as it is now
	// MayRestore says that the caller may go back to one of them.
	MayRestore bool
}

// A Version is one entry of a History. The oldest is number 1.
type Version struct {
	Number     int             `json:"number"`
	Revision   gitops.Revision `json:"revision"`
	Time       time.Time       `json:"time"`
	Operation  turn.Operation  `json:"operation"`
	Subject    string          `json:"subject"`
	Reason     string          `json:"reason,omitempty"`
	ApprovedBy string          `json:"approved_by"`
	Evaluation turn.Verdict    `json:"evaluation,omitempty"`
}

// History returns the whole History of a local expert, under all the names that it has had. A retired expert has one too.
// Anyone but an owner gets reasons and approvers only for an expert that they may use.
func (c *Catalog) History(ctx context.Context, caller turn.Caller, expert skills.Ref) (History, error) {
	p, err := c.pastOf(ctx, caller, expert)
	if err != nil {
		return History{}, err
	}
	commits, err := p.commits(ctx)
	if err != nil {
		return History{}, err
	}
	theirs := caller.IsOwner()
	if !theirs && !p.id.Retired() {
		if theirs, err = Offered(ctx, p.library, caller, expert); err != nil {
			return History{}, err
		}
	}
	history := History{Expert: expert, Total: len(commits), MayRestore: caller.IsOwner()}
	for i, commit := range slices.Backward(commits) {
		version := versionOf(i+1, commit)
		if !theirs {
			version = version.withoutReasons()
		}
		history.Versions = append(history.Versions, version)
	}
	return history, nil
}

// withoutReasons also drops a subject that amux did not write, which may be all the reason that a commit gives.
func (v Version) withoutReasons() Version {
	v.Reason, v.ApprovedBy = "", ""
	if v.Operation == "" || v.Operation == turn.Pull {
		v.Subject = "a change made elsewhere"
	}
	return v
}

func versionOf(number int, commit gitops.Commit) Version {
	return Version{
		Number: number, Revision: commit.Revision, Time: commit.Time.UTC(), Subject: commit.Subject, Reason: commit.Body,
		Operation:  turn.Operation(commit.Trailer(gitops.OperationTrailer)),
		ApprovedBy: commit.Trailer(gitops.ApproverTrailer),
		Evaluation: turn.Verdict(commit.Trailer(EvaluationTrailer)),
	}
}

// EvaluationTrailer holds the verdict of a comparison of the tree that was committed.
const EvaluationTrailer = "Amux-Evaluation"
