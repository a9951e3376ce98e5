package authoring

import (
	"context"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/internal/eval"
	"amux/runtime/turn"
	"amux/skills"
)

// These methods were released on the Editor. Each only calls the package that now does its job.

// Experts has moved.
//
// Deprecated: Use Catalog().Experts.
func (e *Editor) Experts(ctx context.Context, caller turn.Caller) ([]Expert, error) {
	return e.catalog.Experts(ctx, caller)
}

// History has moved.
//
// Deprecated: Use Catalog().History.
func (e *Editor) History(ctx context.Context, caller turn.Caller, expert skills.Ref) (History, error) {
	return e.catalog.History(ctx, caller, expert)
}

// Read has moved.
//
// Deprecated: Use Catalog().Read.
func (e *Editor) Read(ctx context.Context, caller turn.Caller, s Selection) (Reading, error) {
	return e.catalog.Read(ctx, caller, s)
}

// Export has moved.
//
// Deprecated: Use Catalog().Export.
func (e *Editor) Export(ctx context.Context, caller turn.Caller, expert skills.Ref) (skills.Files, error) {
	return e.catalog.Export(ctx, caller, expert)
}

// Settings has moved.
//
// Deprecated: Use SettingStore().List.
func (e *Editor) Settings(ctx context.Context, caller turn.Caller, expert skills.Ref) ([]Setting, error) {
	return e.settings.List(ctx, caller, expert)
}

// Set has moved.
//
// Deprecated: Use SettingStore().Set.
func (e *Editor) Set(ctx context.Context, caller turn.Caller, expert skills.Ref, key, text string) error {
	return e.settings.Set(ctx, caller, expert, key, text)
}

// Unset has moved.
//
// Deprecated: Use SettingStore().Unset.
func (e *Editor) Unset(ctx context.Context, caller turn.Caller, expert skills.Ref, key string) error {
	return e.settings.Unset(ctx, caller, expert, key)
}

// Preview has moved.
//
// Deprecated: Use Changes().Preview.
func (e *Editor) Preview(ctx context.Context, caller turn.Caller, request Request, token string) (Previewed, error) {
	return e.changes.Preview(ctx, caller, request, token)
}

// Publish has moved.
//
// Deprecated: Use Changes().Publish.
func (e *Editor) Publish(ctx context.Context, caller turn.Caller, request Request, token string) (gitops.Revision, error) {
	return e.changes.Publish(ctx, caller, request, token)
}

// Cleanup has moved.
//
// Deprecated: Use Changes().Cleanup.
func (e *Editor) Cleanup(ctx context.Context, caller turn.Caller, token string) (bool, error) {
	return e.changes.Cleanup(ctx, caller, token)
}

// PublishShown has moved.
//
// Deprecated: Use Changes().PublishShown.
func (e *Editor) PublishShown(ctx context.Context, caller turn.Caller) error {
	return e.changes.PublishShown(ctx, caller)
}

// Discard has moved.
//
// Deprecated: Use Changes().Discard.
func (e *Editor) Discard(ctx context.Context, caller turn.Caller) error {
	return e.changes.Discard(ctx, caller)
}

// Apply has moved.
//
// Deprecated: Use Changes().Apply.
func (e *Editor) Apply(ctx context.Context, caller turn.Caller, target skills.Ref, patch string) error {
	return e.changes.Apply(ctx, caller, target, patch)
}

// Restore has moved.
//
// Deprecated: Use Changes().Restore.
func (e *Editor) Restore(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) error {
	return e.changes.Restore(ctx, caller, expert, which)
}

// Follow has moved.
//
// Deprecated: Use Changes().Follow.
func (e *Editor) Follow(ctx context.Context, caller turn.Caller, expert skills.Ref, source string) error {
	return e.changes.Follow(ctx, caller, expert, source)
}

// Detach has moved.
//
// Deprecated: Use Changes().Detach.
func (e *Editor) Detach(ctx context.Context, caller turn.Caller, expert skills.Ref) error {
	return e.changes.Detach(ctx, caller, expert)
}

// Import has moved.
//
// Deprecated: Use Changes().Import.
func (e *Editor) Import(ctx context.Context, caller turn.Caller, in Import, confirm func(Imported) (bool, error)) (Imported, error) {
	return e.changes.Import(ctx, caller, in, confirm)
}

// Override has moved.
//
// Deprecated: Use Changes().Override.
func (e *Editor) Override(ctx context.Context, caller turn.Caller, target skills.Ref, patch string,
	accept func(turn.Preview, []refusal.Reason) (bool, error),
) (gitops.Revision, error) {
	return e.changes.Override(ctx, caller, target, patch, accept)
}

// Assign has moved.
//
// Deprecated: Use Changes().Assign.
func (e *Editor) Assign(ctx context.Context, caller turn.Caller, target skills.Ref) (*Assignment, error) {
	return e.changes.Assign(ctx, caller, target)
}

// Values has moved.
//
// Deprecated: Use SettingStore().Values.
func (e *Editor) Values(ctx context.Context, expert *gitops.Snapshot) (map[string]skills.Value, error) {
	return e.settings.Values(ctx, expert)
}

// Provenance says where an expert of view comes from.
//
// Deprecated: Catalog().Read returns it.
func (e *Editor) Provenance(ctx context.Context, view *gitops.View, expert skills.Ref) (Provenance, error) {
	return e.core.Origins.Provenance(ctx, view, expert)
}

// Prepare is Preview, and also makes the tree a Candidate.
//
// Deprecated: Use task.Runner.Prepare.
func (e *Editor) Prepare(ctx context.Context, caller turn.Caller, request Request, token string, test TestPlan, arrange Arrange) (Previewed, error) {
	conditions := func(ctx context.Context, _ turn.Caller, baseline, changed *gitops.Snapshot) (Conditions, error) {
		return arrange(ctx, baseline, changed)
	}
	return eval.Prepare(ctx, e.core, caller, request, token, test, conditions)
}
