package approval

import (
	"cmp"
	"context"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/turn"
)

// receipts finds what one Session's agent refers to by the receipts that it was given.
type receipts struct {
	key     change.ReceiptKey
	session *Session
}

// verify reads a receipt that was issued to the Session.
func (rs receipts) verify(token string) (change.Receipt, error) {
	signed, err := rs.key.Verify(token)
	if err == nil && !signed.Says(change.FieldSession, string(rs.session.id)) {
		err = mismatch(change.FieldSession)
	}
	return signed, err
}

// checkMatch refuses a request that differs from what was previewed, and names the
// first field that does. A patch that was left out does not differ.
func checkMatch(r change.Patch, signed change.Receipt) error {
	claims := change.Claims{
		change.FieldOperation: string(r.Action), change.FieldTarget: r.Target.String(),
		change.FieldSource: change.SourceClaim(r.Source, r.Also), change.FieldBase: string(r.Base), change.FieldPatch: r.Patch,
	}
	for field := change.FieldOperation; field <= change.FieldPatch; field++ {
		switch {
		case signed.Says(field, claims[field]), field == change.FieldPatch && r.Patch == "":
		case field == change.FieldSource && r.Action == experts.Update && r.Source.IsZero():
			return mismatchOf("also_refs")
		default:
			return mismatch(field)
		}
	}
	return nil
}

func mismatch(field change.ReceiptField) error { return mismatchOf(field.String()) }

func mismatchOf(field string) error {
	refused := refusal.New(refusal.ReceiptMismatch,
		"The receipt was issued for another %s. Repeat the arguments of its preview, or preview this change here.", field)
	refused.Field = field
	return refused
}

// checkReason refuses a reason that is not the one that the owner read. One that was left out does not differ.
func checkReason(r change.Patch, shown consent.Shown) error {
	if reason, err := change.ParseReason(r.Reason); err != nil || reason == "" || reason == shown.Reason {
		return err
	}
	refused := refusal.New(refusal.ReceiptMismatch,
		"The owner was shown another reason, or none. Leave reason out: the commit gets the preview's.")
	refused.Field = "reason"
	return refused
}

// checkUsable refuses a receipt that has expired, or that was issued in this very turn.
func checkUsable(signed change.Receipt, now turn.ID) error {
	switch {
	case time.Now().After(signed.Expires()):
		return refusal.New(refusal.ReceiptExpired,
			"The receipt has expired. Preview the same patch again, and the owner can confirm the new preview.")
	case signed.Says(change.FieldTurn, string(now)):
		return refusal.New(refusal.SameTurn,
			"A change cannot be published in the turn that previewed it. End your turn: "+
				"amux shows the diff, and the owner may confirm in a later message.")
	}
	return nil
}

// patchOf returns the patch that a receipt was issued for.
func (rs receipts) patchOf(signed change.Receipt) (string, error) {
	if signed.Says(change.FieldPatch, "") {
		return "", nil
	}
	if r := rs.session.find(signed.ID()); r != nil {
		return r.Change.Patch, nil
	}
	return "", refusal.New(refusal.InvalidRequest,
		"amux no longer holds that preview's patch. Call again, and give the same patch in `patch`. "+
			"If that preview amended another, preview the whole change instead.")
}

// PreviewRequest proposes a request of the Session's agent, and has it shown.
func (c *Call) PreviewRequest(ctx context.Context, request change.Patch, token string) (Previewed, error) {
	p, err := c.ProposeRequest(ctx, request, token)
	if err != nil {
		return Previewed{}, err
	}
	return c.ShowForAgent(ctx, p)
}

// ProposeRequest checks a request of the Session's agent. If token is an earlier
// preview's receipt, the request may leave that preview's patch out.
func (c *Call) ProposeRequest(ctx context.Context, request change.Patch, token string) (*change.Proposal, error) {
	if err := experts.CheckTarget(request.Target); err != nil {
		return nil, err
	}
	write, err := c.receipts.writerOf(request, token, c.Agent())
	if err != nil {
		return nil, err
	}
	base, err := c.baseOf(ctx, request)
	if err != nil {
		return nil, err
	}
	return c.pipeline.Propose(ctx, c.caller, base, write)
}

// writerOf returns the Writer of an agent's request. If token is an earlier preview's receipt, the
// request may leave that preview's patch out. A reason that is left out is the earlier preview's.
func (rs receipts) writerOf(request change.Patch, token string, author experts.Reader) (change.Writer, error) {
	reason, err := change.ParseReason(request.Reason)
	if err != nil {
		return nil, err
	}
	amendment := request.Patch
	var earlier *remembered
	switch {
	case request.Amends != "":
		if earlier, err = rs.amended(request); err != nil {
			return nil, err
		}
		request.Patch = earlier.Change.Patch
	case token != "" && request.Patch == "":
		signed, err := rs.verify(token)
		if err != nil {
			return nil, err
		}
		if request.Patch, err = rs.patchOf(signed); err != nil {
			return nil, err
		}
		earlier = rs.session.find(signed.ID())
	}
	if earlier != nil {
		reason = cmp.Or(reason, earlier.Reason)
	}
	write := request.By(author).With(func(e *change.Edit) { e.Action, e.Reason = request.Action, reason })
	if request.Amends != "" {
		write = change.Amend(write, amendment)
	}
	return write, nil
}

// amended returns the preview that a request amends.
func (rs receipts) amended(request change.Patch) (*remembered, error) {
	signed, err := rs.verify(request.Amends)
	if err != nil {
		return nil, err
	}
	switch r := rs.session.find(signed.ID()); {
	case r == nil:
		return nil, refusal.New(refusal.InvalidRequest,
			"That preview is published, or amux no longer holds it. "+
				"Read the expert again, leave amends out, and give the whole change in `patch`.")
	case r.Operation != change.OperationOf(request):
		return nil, mismatch(change.FieldOperation)
	case r.Target != request.Target:
		return nil, mismatch(change.FieldTarget)
	case r.Source != request.Source:
		return nil, mismatch(change.FieldSource)
	default:
		return r, nil
	}
}

// baseOf returns main, if a request is based on it. An amendment is against a preview's files, and
// needs no rewriting when main moves, so its refusal says that.
func (c *Call) baseOf(ctx context.Context, request change.Patch) (*gitops.View, error) {
	base, err := c.pipeline.BaseAt(ctx, request.Base)
	if request.Amends != "" && refusal.Is(err, refusal.RevisionConflict) {
		return nil, refusal.Reword(err,
			"Nothing was changed: the library has moved. Repeat this call with current_revision as base_revision.")
	}
	return base, err
}
