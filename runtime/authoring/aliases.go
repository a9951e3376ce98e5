package authoring

import (
	"context"

	"amux/gitops"
	"amux/runtime/catalog"
	"amux/runtime/change"
	"amux/runtime/internal/access"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/origins"
	"amux/runtime/settings"
	"amux/runtime/turn"
)

// These names were released here. Each is kept for the programs that use it.

// Expert has moved.
//
// Deprecated: Use catalog.Expert.
type Expert = catalog.Expert

// History has moved.
//
// Deprecated: Use catalog.History.
type History = catalog.History

// Version has moved.
//
// Deprecated: Use catalog.Version.
type Version = catalog.Version

// Moment has moved.
//
// Deprecated: Use catalog.Revisions.
type Moment = catalog.Revisions

// Selection has moved.
//
// Deprecated: Use catalog.Selection.
type Selection = catalog.Selection

// Reading has moved.
//
// Deprecated: Use catalog.Reading.
type Reading = catalog.Reading

// Entry has moved.
//
// Deprecated: Use catalog.Entry.
type Entry = catalog.Entry

// Provenance has moved.
//
// Deprecated: Use catalog.Provenance.
type Provenance = catalog.Provenance

// Setting has moved.
//
// Deprecated: Use settings.Setting.
type Setting = settings.Setting

// Request has moved.
//
// Deprecated: Use change.Request.
type Request = change.Request

// Action has moved.
//
// Deprecated: Use change.Action.
type Action = change.Action

// Previewed has moved.
//
// Deprecated: Use change.Previewed.
type Previewed = change.Previewed

// Import has moved.
//
// Deprecated: Use change.Import.
type Import = change.Import

// Imported has moved.
//
// Deprecated: Use change.Imported.
type Imported = change.Imported

// Assignment has moved.
//
// Deprecated: Use change.Assignment.
type Assignment = change.Assignment

// Outcome has moved.
//
// Deprecated: Use change.Outcome.
type Outcome = change.Outcome

// OutcomeCode has moved.
//
// Deprecated: Use change.OutcomeCode.
type OutcomeCode = change.OutcomeCode

// TestPlan has moved.
//
// Deprecated: Use task.TestPlan.
type TestPlan = approval.TestPlan

// The types of the deprecated methods that prepare and conclude an evaluation.
type (
	// A Candidate is a previewed tree that its Session's owner can run.
	Candidate = approval.Candidate
	// A ConfirmedPlan allows each version one run of each case, under its Conditions.
	ConfirmedPlan = approval.ConfirmedPlan
	// Conditions are how both versions would be run.
	Conditions = approval.Conditions
	// An Arrange works out the Conditions of a comparison.
	Arrange func(ctx context.Context, baseline, changed *gitops.Snapshot) (Conditions, error)
)

// A Confirm shows a preview to the person at the command line, and reports whether they agreed.
//
// Deprecated: No function takes one.
type Confirm func(turn.Preview) (bool, error)

// The actions and the outcomes.
//
// Deprecated: Use those of package change.
const (
	Create           = change.Create
	Fork             = change.Fork
	Update           = change.Update
	OutcomePreviewed = change.OutcomePreviewed
	OutcomePublished = change.OutcomePublished
)

// The provenances.
const (
	DeploymentServed = origins.DeploymentServed // builtin, or an untouched fork
	Followed         = origins.Followed         // unchanged since it was taken from a source
	AuthoredInPlace  = origins.AuthoredInPlace
)

// MaxCases is the most cases that a plan or a comparison has.
const MaxCases = approval.MaxCases

// AuthorChild is the expert that revises another, and keeps its source from whoever asked.
var AuthorChild = access.AuthorChild
