// Package change is where people and agents ask for changes to the library. Each
// request becomes a writer of the one pipeline, so it is checked, shown and
// confirmed like every other.
package change

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/catalog"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/core"
	"amux/runtime/internal/pipeline"
	"amux/runtime/turn"
)

// A Service takes the requests to change one library.
type Service struct {
	core    *core.Core
	catalog *catalog.Catalog
	writers writers
}

// writers makes the pipeline's Writers for the requests that are not patches. Each
// is beside its request. They need no Session, and check no grant.
type writers struct{ core *core.Core }

// New is for the runtime's own use. Other packages get a Service from authoring.Editor.
func New(c *core.Core) *Service { return &Service{c, catalog.New(c), writers{c}} }

type (
	// A Request is a change that is written as a patch.
	Request = pipeline.Request
	// An Action says what a patch starts from.
	Action = pipeline.Action
	// Previewed is what an agent is told of its preview.
	Previewed = approval.Previewed
)

// The actions.
const (
	Create = pipeline.Create // the template
	Fork   = pipeline.Fork   // a copy of another expert
	Update = pipeline.Update // the expert as it is
)

// Preview checks an agent's request, and changes nothing. The turn's last preview is shown
// when the turn ends. If token is an earlier preview's receipt, the patch may be left out.
func (s *Service) Preview(ctx context.Context, caller turn.Caller, request Request, token string) (Previewed, error) {
	return approval.WithGrant(ctx, s.core.Sessions, caller, func(ctx context.Context, call *approval.Call) (Previewed, error) {
		p, err := call.ProposeRequest(ctx, request, token)
		if err != nil {
			return Previewed{}, err
		}
		return call.ShowForAgent(ctx, p)
	})
}

// NoteRefusedPreview has the turn end by saying that nothing was changed, unless a later preview succeeds.
func (s *Service) NoteRefusedPreview(caller turn.Caller) { s.core.Sessions.NoteRefusedPreview(caller) }

// Publish commits what an agent previewed, if the owner saw it and this turn
// confirms it. Repeating a publish that succeeded returns the same revision.
func (s *Service) Publish(ctx context.Context, caller turn.Caller, request Request, token string) (gitops.Revision, error) {
	return approval.WithGrant(ctx, s.core.Sessions, caller, func(ctx context.Context, call *approval.Call) (gitops.Revision, error) {
		return call.Publisher().Publish(ctx, request, token)
	})
}

// Cleanup ends the candidate of a receipt, and reports whether it had one. The receipt stays valid.
func (s *Service) Cleanup(ctx context.Context, caller turn.Caller, token string) (bool, error) {
	return approval.WithGrant(ctx, s.core.Sessions, caller, func(_ context.Context, call *approval.Call) (bool, error) {
		return call.Planner().EndCandidate(token)
	})
}

// PublishShown commits the shown preview with no model. If it has expired or
// main has moved, it is previewed afresh instead.
func (s *Service) PublishShown(ctx context.Context, caller turn.Caller) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error {
		err := call.Publisher().PublishShown(ctx)
		if target := call.DraftToShowAgain(); refusal.Is(err, refusal.NotFound) && !target.IsZero() {
			return s.previewDraftAfresh(ctx, call, caller, target)
		}
		return err
	})
}

// Discard leaves the caller's Session with nothing to publish.
func (s *Service) Discard(ctx context.Context, caller turn.Caller) error {
	return s.core.Sessions.Do(ctx, caller, func(ctx context.Context, call *approval.Call) error { return call.Discard(ctx) })
}
