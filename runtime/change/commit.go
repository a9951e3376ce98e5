package change

import (
	"context"
	"fmt"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

// receiptTrailer names the preview that a commit was made from.
const receiptTrailer = "Amux-Receipt"

// Commit commits the tree that was shown
// or nothing, and only if the caller still holds the grant under the publish lock.
func (p *Pipeline) Commit(ctx context.Context, caller turn.Caller, edit Edit, shown consent.Shown) (gitops.Revision, error) {
	return p.commitTree(ctx, caller, edit, shown, shown.Tree)
}

// commitTree is the only caller of Library.Publish. tree is the shown one, or else its replay on a later main.
func (p *Pipeline) commitTree(ctx context.Context, caller turn.Caller, edit Edit, shown consent.Shown, tree gitops.TreeID) (gitops.Revision, error) {
	trailers := append([]gitops.Trailer{
		{Key: gitops.OperationTrailer, Value: string(edit.Operation)},
		{Key: gitops.ExpertTrailer, Value: edit.Target.String()},
		{Key: gitops.ApproverTrailer, Value: caller.Sender.ID},
		{Key: receiptTrailer, Value: string(shown.ID)},
	}, edit.Trailers...)
	if verdict, err := p.Store.Verdicts().Of(ctx, shown.Change()); err != nil {
		return "", err
	} else if verdict != "" {
		trailers = append(trailers, gitops.Trailer{Key: experts.EvaluationTrailer, Value: string(verdict)})
	}
	credit, err := p.credit(ctx, shown)
	if err != nil {
		return "", err
	}
	trailers = append(trailers, credit...)
	if race, err := p.Store.Races().Of(ctx, shown.Change()); err != nil {
		return "", err
	} else if race.Counts != "" {
		trailers = append(trailers, gitops.Trailer{Key: TestsTrailer, Value: race.Counts})
	}
	return p.Library.Publish(ctx, gitops.Publication{
		Change: edit.Change, Tree: tree, Subject: shown.Subject, Body: shown.Reason, Trailers: trailers,
		Annotate: func(result *gitops.Preview) ([]gitops.Trailer, error) {
			effects, err := p.effects(ctx, edit, result)
			return effects.Trailers, err
		},
		Guard: func(result *gitops.Preview) error {
			if err := p.checkResult(ctx, caller, edit, result); err != nil {
				return err
			}
			return caller.Authorize()
		},
	})
}

// Committed returns the commit that a preview of base has become, if there is
// one. It asks git, so the answer holds after a crash.
func (p *Pipeline) Committed(ctx context.Context, id turn.PreviewID, base gitops.Revision) (gitops.Revision, error) {
	main, err := p.Library.Current(ctx, skills.Local)
	if err != nil || main.Revision == base {
		return "", err
	}
	commits, err := p.Library.Log(ctx, gitops.Query{Since: base, Trailer: &gitops.Trailer{Key: receiptTrailer, Value: string(id)}, Limit: 1})
	if refusal.Is(err, refusal.NotFound) || err == nil && len(commits) == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return commits[0].Revision, nil
}

// subject says in one line what e changes.
func (e Edit) subject(paths []string) string {
	switch {
	case e.Subject != "":
		return e.Subject
	case !e.Source.IsZero():
		return fmt.Sprintf("%s: fork %s", e.Target, e.Source)
	case e.Operation != turn.Edit:
		return fmt.Sprintf("%s: %s", e.Target, e.Operation)
	}
	const named = 2
	var names []string
	for _, path := range paths[:min(named, len(paths))] {
		names = append(names, strings.TrimPrefix(path, string(skills.ProfileUnit(e.Target.Name))+"/"))
	}
	line := fmt.Sprintf("%s: edit %s", e.Target, strings.Join(names, ", "))
	if len(paths) > named {
		line += fmt.Sprintf(" and %d more", len(paths)-named)
	}
	return line
}
