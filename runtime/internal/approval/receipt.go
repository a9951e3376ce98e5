package approval

import (
	"time"

	"amux/gitops/refusal"
	"amux/runtime/consent"
	"amux/runtime/internal/pipeline"
	"amux/runtime/internal/receipt"
)

// verify reads a receipt that was issued to the caller's Session.
func (c *Call) verify(token string) (receipt.Receipt, error) {
	signed, err := c.pipeline.Key.Verify(token)
	if err == nil && !signed.Says(receipt.Session, string(c.caller.Session)) {
		err = mismatch(receipt.Session)
	}
	return signed, err
}

// checkMatch refuses a request that differs from what was previewed, and names the
// first field that does. A patch that was left out does not differ.
func checkMatch(r pipeline.Request, signed receipt.Receipt) error {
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

// checkReason refuses a reason that is not the one that the owner read. One that was left out does not differ.
func checkReason(r pipeline.Request, shown consent.Shown) error {
	if reason, err := pipeline.ParseReason(r.Reason); err != nil || reason == "" || reason == shown.Reason {
		return err
	}
	refused := refusal.New(refusal.ReceiptMismatch, "The owner was shown another reason, or none. Leave reason out: the commit gets the preview's.")
	refused.Field = "reason"
	return refused
}

// checkUsable refuses a receipt that has expired, or that was issued in this very turn.
func (c Publisher) checkUsable(signed receipt.Receipt) error {
	switch {
	case time.Now().After(signed.Expires()):
		return refusal.New(refusal.ReceiptExpired,
			"The receipt has expired. Preview the same patch again, and the owner can confirm the new preview.")
	case signed.Says(receipt.Turn, string(c.caller.Turn)):
		return refusal.New(refusal.SameTurn,
			"A change cannot be published in the turn that previewed it. End your turn: amux shows the diff, and the owner may confirm in a later message.")
	}
	return nil
}

// heldPatch returns the patch that a receipt was issued for.
func (c *Call) heldPatch(signed receipt.Receipt) (string, error) {
	if signed.Says(receipt.Patch, "") {
		return "", nil
	}
	if h := c.session.find(signed.ID()); h != nil {
		return h.Change.Patch, nil
	}
	return "", refusal.New(refusal.InvalidRequest, "amux no longer holds that preview's patch. Call again, and give the same patch in `patch`. "+
		"If that preview amended another, preview the whole change instead.")
}
