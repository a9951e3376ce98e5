package authoring

import (
	"context"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/internal/receipt"
	"amux/runtime/turn"
)

// Publish commits what an agent previewed, if the owner saw it and this turn
// confirms it. Repeating a publish that succeeded returns the same revision.
func (e *Editor) Publish(ctx context.Context, caller turn.Caller, request Request, token string) (gitops.Revision, error) {
	return within(ctx, e, caller, func(ctx context.Context, r *round) (gitops.Revision, error) {
		if err := request.checkTarget(); err != nil {
			return "", err
		}
		signed, err := e.verify(caller, token)
		if err != nil {
			return "", err
		}
		if err := request.matches(signed); err != nil {
			return "", err
		}
		r.desk.deciding.Lock()
		defer r.desk.deciding.Unlock()
		if revision, err := e.alreadyPublished(ctx, caller, r, signed.ID(), request.Base); revision != "" || err != nil {
			return revision, err
		}
		shown, err := e.consented(caller, r, request, signed)
		if err != nil {
			return "", err
		}
		base, err := e.baseAt(ctx, request.Base)
		if err != nil {
			return "", err
		}
		if request.Patch == "" {
			if request.Patch, err = r.desk.patchOf(signed); err != nil {
				return "", err
			}
		}
		edit, err := agentOf(r.desk).writing(e.patching(request))(ctx, base)
		if err != nil {
			return "", err
		}
		return e.commitShown(ctx, caller, r, edit, shown, signed.ID())
	})
}

// verify reads a receipt that was issued to the caller's Session.
func (e *Editor) verify(caller turn.Caller, token string) (receipt.Receipt, error) {
	signed, err := e.key.Verify(token)
	if err == nil && !signed.Says(receipt.Session, string(caller.Session)) {
		err = mismatch(receipt.Session)
	}
	return signed, err
}

// matches names the first field in which r differs from what was previewed. A
// patch that was left out does not differ.
func (r Request) matches(signed receipt.Receipt) error {
	claims := receipt.Claims{
		receipt.Operation: string(r.Action), receipt.Target: r.Target.String(), receipt.Source: r.Source.String(),
		receipt.Base: string(r.Base), receipt.Patch: r.Patch,
	}
	for field := receipt.Operation; field <= receipt.Patch; field++ {
		if !signed.Says(field, claims[field]) && (field != receipt.Patch || r.Patch != "") {
			return mismatch(field)
		}
	}
	return nil
}

func mismatch(field receipt.Field) error {
	refused := refusal.New(refusal.ReceiptMismatch,
		"The receipt was issued for another %s. Repeat the arguments of its preview, or preview this change here.", field)
	refused.Field = field.String()
	return refused
}

// consented returns the shown preview, if the receipt is for it and the turn confirms it.
func (e *Editor) consented(caller turn.Caller, r *round, request Request, signed receipt.Receipt) (consent.Shown, error) {
	state := r.desk.state()
	shown := state.Shown
	switch {
	case time.Now().After(signed.Expires()):
		return shown, refusal.New(refusal.ReceiptExpired,
			"The receipt has expired. Preview the same patch again, and the owner can confirm the new preview.")
	case signed.Says(receipt.Turn, string(caller.Turn)):
		return shown, refusal.New(refusal.SameTurn,
			"A change cannot be published in the turn that previewed it. End your turn: amux shows the diff, and the owner may confirm in a later message.")
	case !shown.Delivered() || shown.Operation != request.operation() || shown.Target != request.Target ||
		shown.Base != request.Base || !signed.Says(receipt.Tree, string(shown.Tree)):
		return shown, refusal.New(refusal.NotShown,
			"This is not the preview that the owner was last shown. Publish that one, or preview this one again and end your turn.")
	case !state.Confirms(r.binding, e.policy.Confirmation):
		r.post(turn.SayPublish)
		return shown, refusal.New(refusal.ConfirmationRequired,
			"The owner has not confirmed this preview. Do not retry: wait for a message that says only \"publish\" or \"确认发布\".")
	}
	return shown, nil
}
