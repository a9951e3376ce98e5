package approval

import (
	"time"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
)

// verify reads a receipt that was issued to the caller's Session.
func (c *Call) verify(token string) (change.Receipt, error) {
	signed, err := c.pipeline.Key.Verify(token)
	if err == nil && !signed.Says(change.FieldSession, string(c.caller.Session)) {
		err = mismatch(change.FieldSession)
	}
	return signed, err
}

// checkMatch refuses a request that differs from what was previewed, and names the
// first field that does. A patch that was left out does not differ.
func checkMatch(r change.Patch, signed change.Receipt) error {
	claims := change.Claims{
		change.FieldOperation: string(r.Action), change.FieldTarget: r.Target.String(), change.FieldSource: r.Source.String(),
		change.FieldBase: string(r.Base), change.FieldPatch: r.Patch,
	}
	for field := change.FieldOperation; field <= change.FieldPatch; field++ {
		if !signed.Says(field, claims[field]) && (field != change.FieldPatch || r.Patch != "") {
			return mismatch(field)
		}
	}
	return nil
}

func mismatch(field change.ReceiptField) error {
	refused := refusal.New(refusal.ReceiptMismatch,
		"The receipt was issued for another %s. Repeat the arguments of its preview, or preview this change here.", field)
	refused.Field = field.String()
	return refused
}

// checkReason refuses a reason that is not the one that the owner read. One that was left out does not differ.
func checkReason(r change.Patch, shown consent.Shown) error {
	if reason, err := change.ParseReason(r.Reason); err != nil || reason == "" || reason == shown.Reason {
		return err
	}
	refused := refusal.New(refusal.ReceiptMismatch, "The owner was shown another reason, or none. Leave reason out: the commit gets the preview's.")
	refused.Field = "reason"
	return refused
}

// checkUsable refuses a receipt that has expired, or that was issued in this very turn.
func (c *Call) checkUsable(signed change.Receipt) error {
	switch {
	case time.Now().After(signed.Expires()):
		return refusal.New(refusal.ReceiptExpired,
			"The receipt has expired. Preview the same patch again, and the owner can confirm the new preview.")
	case signed.Says(change.FieldTurn, string(c.caller.Turn)):
		return refusal.New(refusal.SameTurn,
			"A change cannot be published in the turn that previewed it. End your turn: amux shows the diff, and the owner may confirm in a later message.")
	}
	return nil
}

// heldPatch returns the patch that a receipt was issued for.
func (c *Call) heldPatch(signed change.Receipt) (string, error) {
	if signed.Says(change.FieldPatch, "") {
		return "", nil
	}
	if h := c.session.find(signed.ID()); h != nil {
		return h.Change.Patch, nil
	}
	return "", refusal.New(refusal.InvalidRequest, "amux no longer holds that preview's patch. Call again, and give the same patch in `patch`. "+
		"If that preview amended another, preview the whole change instead.")
}
