package approval

import (
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
)

// A claim is a request to publish, and how its maker is told of each refusal.
type claim struct {
	binding consent.Binding
	// means reports whether the shown preview is the one that the claim is about.
	means func(consent.Shown) bool

	notShown, lacksCode, replaced, mentionsOthers, unconfirmed error
}

// confirmed is the one check that the owner has confirmed the shown preview. Nothing
// that a Session previewed is committed without it, except a change made in place.
func (c *Call) confirmed(cl claim) (consent.Shown, error) {
	switch state := c.session.State(); {
	case !state.Shown.Delivered() || !cl.means(state.Shown):
		return consent.Shown{}, cl.notShown
	case state.Confirms(cl.binding, c.pipeline.Policy.Confirmation):
		return state.Shown, nil
	case cl.binding.LacksCode:
		return consent.Shown{}, cl.lacksCode
	case state.Elsewhere(cl.binding):
		return consent.Shown{}, cl.replaced
	case cl.binding.MentionsOthers:
		return consent.Shown{}, cl.mentionsOthers
	}
	return consent.Shown{}, cl.unconfirmed
}

// agentsClaim is an agent's request to publish what its receipt names. The owner's message must confirm it.
func agentsClaim(binding consent.Binding, request change.Patch, signed change.Receipt) claim {
	unconfirmed := refusal.New(refusal.ConfirmationRequired,
		"The owner has not confirmed this preview. Do not retry: wait for a message that says only \"publish\" or \"确认发布\".")
	return claim{
		binding: binding,
		means: func(shown consent.Shown) bool {
			return shown.Operation == change.OperationOf(request) && shown.Target == request.Target &&
				shown.Base == request.Base && signed.Says(change.FieldTree, string(shown.Tree))
		},
		notShown: refusal.New(refusal.NotShown,
			"This is not the preview that the owner was last shown. Publish that one, or preview this one again and end your turn."),
		lacksCode: refusal.New(refusal.ConfirmationRequired,
			"The owner has not confirmed this preview. Do not retry: "+
				"here amux publishes it when they send back a code that only they were shown."),
		replaced: unconfirmed, mentionsOthers: unconfirmed, unconfirmed: unconfirmed,
	}
}

// ownersClaim is the owner's own request to publish whatever is shown. A command or
// a button says "publish" by itself, but is bound to a preview like any other message.
func ownersClaim(binding consent.Binding) claim {
	binding.Answer = consent.Publish
	return claim{
		binding: binding,
		means:   func(consent.Shown) bool { return true },
		notShown: refusal.New(refusal.NotShown,
			"No preview is waiting, so there is nothing to publish. Ask for a change first."),
		replaced: errReplaced,
		mentionsOthers: refusal.New(refusal.ConfirmationRequired,
			"That message mentions someone else, so nothing was published. Send /publish by itself."),
		lacksCode: refusal.New(refusal.ConfirmationRequired,
			"Nothing was published. Here, send \"publish\" followed by the code that is under the latest preview. "+
				"If amux has restarted since that preview, ask for the change again."),
		unconfirmed: refusal.New(refusal.ConfirmationRequired,
			"That was written before the latest preview was shown, so nothing was published. Read the preview, then send /publish."),
	}
}

var errReplaced = refusal.New(refusal.NotShown,
	"That preview has been replaced by a later one, so nothing was done. Read the latest, and answer that.")
