package authoring

import (
	"cmp"
	"context"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// act is within, for work that returns only an error.
func (e *Editor) act(ctx context.Context, caller turn.Caller, work func(context.Context, *round) error) error {
	_, err := within(ctx, e, caller, func(ctx context.Context, r *round) (struct{}, error) {
		return struct{}{}, work(ctx, r)
	})
	return err
}

// Apply previews the owner's own patch: an update if target exists, else a create.
func (e *Editor) Apply(ctx context.Context, caller turn.Caller, target skills.Ref, patch string) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		base, err := e.base(ctx)
		if err != nil {
			return err
		}
		return e.proposeNow(ctx, caller, r, e.patching(requestFor(base, target, patch)))
	})
}

func requestFor(base *gitops.View, target skills.Ref, patch string) Request {
	if _, exists := base.Pack.Profile(target.Name); exists {
		return Request{Action: Update, Target: target, Patch: patch}
	}
	return Request{Action: Create, Target: target, Patch: patch}
}

// Edit hands the files of target, or the template if it is new, to change, and
// previews what comes back.
func (e *Editor) Edit(ctx context.Context, caller turn.Caller, target skills.Ref, change func(skills.Files) (skills.Files, error)) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		base, err := e.base(ctx)
		if err != nil {
			return err
		}
		request := requestFor(base, target, "")
		if err := request.checkTarget(); err != nil {
			return err
		}
		before := skills.Template(target.Name)
		if profile, exists := base.Pack.Profile(target.Name); exists {
			if before, err = skills.ReadUnits(base.FS, profile.Units()...); err != nil {
				return err
			}
		}
		after, err := change(before)
		if err != nil {
			return err
		}
		// As a patch, the edit keeps whatever others publish before it is confirmed.
		if request.Patch, err = e.library.Diff(ctx, before, after); err != nil {
			return err
		}
		return e.proposeNow(ctx, caller, r, e.patching(request))
	})
}

// Confirming reports whether the turn's message confirms a preview that no agent
// of the Session made, which is PublishShown's to publish.
func (e *Editor) Confirming(session turn.SessionID, binding consent.Binding) bool {
	shown := e.Shown(session)
	held := e.desk(session).held(shown.ID)
	return binding.Answer == consent.Publish && shown.Delivered() && (!shown.ByAgent || held != nil && held.afresh)
}

// PublishShown commits the shown preview with no model. If it has expired or
// main has moved, it is previewed afresh instead.
func (e *Editor) PublishShown(ctx context.Context, caller turn.Caller) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		r.desk.deciding.Lock()
		defer r.desk.deciding.Unlock()
		shown, err := r.seen()
		if err != nil {
			return err
		}
		if revision, err := e.alreadyPublished(ctx, caller, r, shown.ID, shown.Base); revision != "" || err != nil {
			return err
		}
		p := r.desk.held(shown.ID)
		if p == nil {
			remedy := "Make the change again."
			if shown.ByAgent {
				remedy = "Say \"publish\", and the agent will send it again."
			}
			return refusal.New(refusal.NotFound, "amux has restarted since that preview, or has waited a day for an answer, and it stores no patch. %s", remedy)
		}
		if time.Now().Before(p.receipt.Expires()) {
			revision, err := e.commitShown(ctx, caller, r, p.edit, shown, shown.ID)
			if err == nil {
				r.desk.tellAgent("The owner published the change to %s as revision %s.", shown.Target, revision)
			}
			if !refusal.Is(err, refusal.RevisionConflict) {
				return err
			}
		}
		if err := e.proposeNow(ctx, caller, r, p.write); err != nil {
			return err
		}
		r.last.byAgent, r.last.afresh = p.byAgent, true
		r.post(turn.PreviewedAfresh)
		return nil
	})
}

// Discard leaves the Session with nothing to publish.
func (e *Editor) Discard(ctx context.Context, caller turn.Caller) error {
	return e.act(ctx, caller, func(ctx context.Context, r *round) error {
		state := r.desk.state()
		if state.Shown.ID == "" && !state.Plan.Waiting() {
			return refusal.New(refusal.NotShown, "No preview is waiting, so there is nothing to discard.")
		}
		if state.Elsewhere(r.binding) {
			return errReplaced
		}
		if err := r.desk.clear(ctx); err != nil {
			return err
		}
		target := cmp.Or(state.Shown.Target, state.Plan.Change.Target)
		r.desk.tellAgent("The owner discarded the preview of %s.", target)
		r.post(turn.Discarded{Preview: state.Shown.ID, Target: target})
		return nil
	})
}

var errReplaced = refusal.New(refusal.NotShown, "That preview has been replaced by a later one, so nothing was done. Read the latest, and answer that.")

// seen returns the shown preview, if the round's message was written in answer to it.
func (r *round) seen() (consent.Shown, error) {
	switch state := r.desk.state(); {
	case !state.Shown.Delivered():
		return state.Shown, refusal.New(refusal.NotShown, "No preview is waiting, so there is nothing to publish. Ask for a change first.")
	case state.Elsewhere(r.binding):
		return state.Shown, errReplaced
	case r.binding.MentionsOthers:
		return state.Shown, refusal.New(refusal.ConfirmationRequired, "That message mentions someone else, so nothing was published. Send /publish by itself.")
	case !state.Saw(r.binding):
		return state.Shown, refusal.New(refusal.ConfirmationRequired,
			"That was written before the latest preview was shown, so nothing was published. Read the preview, then send /publish.")
	default:
		return state.Shown, nil
	}
}
