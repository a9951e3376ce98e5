package authoring

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// The trailers of a commit, besides gitops.OperationTrailer.
const (
	expertTrailer     = "Amux-Expert"
	approverTrailer   = "Amux-Approved-By"
	receiptTrailer    = "Amux-Receipt"
	evaluationTrailer = "Amux-Evaluation"
)

// commit is the only call of Library.Publish. It writes the tree that was shown
// or nothing, and only while the caller still holds the grant.
func (e *Editor) commit(ctx context.Context, caller turn.Caller, edit edit, shown consent.Shown, id turn.PreviewID) (gitops.Revision, error) {
	verdict, err := e.store.Verdict(ctx, shown.Change())
	if err != nil {
		return "", err
	} else if verdict != "" {
		edit.trailers = append(slices.Clip(edit.trailers), gitops.Trailer{Key: evaluationTrailer, Value: string(verdict)})
	}
	return e.library.Publish(ctx, gitops.Publication{
		Annotate: func(result *gitops.Preview) ([]gitops.Trailer, error) {
			wake, err := e.wakeOf(ctx, edit, result)
			return wake.trailers, err
		},
		Change: edit.change, Tree: shown.Tree, Subject: shown.Subject,
		Trailers: append([]gitops.Trailer{
			{Key: gitops.OperationTrailer, Value: string(edit.operation)},
			{Key: expertTrailer, Value: edit.target.String()},
			{Key: approverTrailer, Value: caller.Sender.ID},
			{Key: receiptTrailer, Value: string(id)},
		}, edit.trailers...),
		Guard: func(result *gitops.Preview) error {
			if err := e.vet(ctx, caller, edit, result); err != nil {
				return err
			}
			return caller.Authorize()
		},
	})
}

// commitShown commits a Session's shown preview under the receipt id, and has it announced.
func (e *Editor) commitShown(ctx context.Context, caller turn.Caller, r *round, edit edit, shown consent.Shown, id turn.PreviewID) (gitops.Revision, error) {
	revision, err := e.commit(ctx, caller, edit, shown, id)
	if err == nil {
		r.announce(ctx, caller, shown, revision)
	}
	return revision, err
}

// alreadyPublished returns the commit that a receipt has become, if there is
// one. Git is the record, so the answer holds after a crash.
func (e *Editor) alreadyPublished(ctx context.Context, caller turn.Caller, r *round, id turn.PreviewID, base gitops.Revision) (gitops.Revision, error) {
	main, err := e.library.Current(ctx, skills.Local)
	if err != nil || main.Revision == base {
		return "", err
	}
	commits, err := e.library.Log(ctx, gitops.Query{Since: base, Trailer: &gitops.Trailer{Key: receiptTrailer, Value: string(id)}, Limit: 1})
	if refusal.Is(err, refusal.NotFound) || err == nil && len(commits) == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if shown := r.desk.state().Shown; shown.ID == id {
		r.announce(ctx, caller, shown, commits[0].Revision) // amux ended before it could
	}
	r.published = true
	return commits[0].Revision, nil
}

func (r *round) announce(ctx context.Context, caller turn.Caller, shown consent.Shown, revision gitops.Revision) {
	r.published = true
	r.post(turn.Published{Preview: shown.ID, Target: shown.Target, Revision: revision, Running: caller.Expert == shown.Target})
	r.withdraw(func(change consent.Change) bool { return change == shown.Change() })
	// The commit stands either way, and a record left behind cannot make a second.
	_ = r.desk.clear(ctx)
}

// subject says in one line what an edit changes.
func subject(edit edit, paths []string) string {
	switch {
	case edit.subject != "":
		return edit.subject
	case !edit.source.IsZero():
		return fmt.Sprintf("%s: fork %s", edit.target, edit.source)
	case edit.operation != turn.Edit:
		return fmt.Sprintf("%s: %s", edit.target, edit.operation)
	}
	const named = 2
	var names []string
	for _, path := range paths[:min(named, len(paths))] {
		names = append(names, strings.TrimPrefix(path, string(skills.ProfileUnit(edit.target.Name))+"/"))
	}
	line := fmt.Sprintf("%s: edit %s", edit.target, strings.Join(names, ", "))
	if len(paths) > named {
		line += fmt.Sprintf(" and %d more", len(paths)-named)
	}
	return line
}
