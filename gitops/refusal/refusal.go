// Package refusal is how amux says no: a stable code for programs, and a
// message that names the cause and the next step for people and models.
package refusal

import (
	"errors"
	"fmt"

	"amux/skills"
	"amux/skills/keyscan"
)

// A Code is the stable name of a kind of refusal.
type Code string

// Refusals of any request.
const (
	// InvalidRequest says that an argument is missing or malformed.
	InvalidRequest Code = "invalid_request"
	// NotAuthorized says that the caller lacks the authority, as outside an owner's turn.
	NotAuthorized Code = "not_authorized"
	// NotFound says that an expert, a file, a revision or a branch is missing.
	NotFound Code = "not_found"
	// LibraryInvalid says that `main` was moved by hand to a tree that fails the Contract.
	LibraryInvalid Code = "library_invalid"
	// OverBudget says that a member has used `member_daily_tokens`, and must wait for the next day.
	OverBudget Code = "over_budget"
	// Failed says that something went wrong, such as a full disk. The request itself may be fine.
	Failed Code = "failed"
)

// Refusals of a change.
const (
	// AlreadyExists says that the name is taken.
	AlreadyExists Code = "already_exists"
	// RevisionConflict says that `main` has moved, to `current_revision`.
	RevisionConflict Code = "revision_conflict"
	// BadPatch says that the patch does not apply, or could be read in several ways.
	BadPatch Code = "bad_patch"
	// ForbiddenPath says that the patch touches a link, a submodule, or a path that it may not.
	ForbiddenPath Code = "forbidden_path"
	// BinaryPatch says that the patch, or a file that it names, is not UTF-8 text.
	BinaryPatch Code = "binary_patch"
	// TooLarge says that the input is past a limit.
	TooLarge Code = "too_large"
	// NoChange says that nothing would differ.
	NoChange Code = "no_change"
	// ContractViolation says that the Pack would break the rules listed in `findings`.
	ContractViolation Code = "contract_violation"
	// Incompatible says that the change would break what `reasons` lists.
	Incompatible Code = "incompatible"
	// SecretFound says that the change would add a key, given by `path`, `line` and `fingerprint`.
	SecretFound Code = "secret_found"
	// DelegationRequired says that the expert is confidential, so only the author child may read it.
	DelegationRequired Code = "delegation_required"
	// PrivateWords says that the change copies a question that was asked in private.
	PrivateWords Code = "private_words"
)

// Refusals to evaluate.
const (
	// EvaluationNotRequested says that the owner has not asked for an evaluation.
	EvaluationNotRequested Code = "evaluation_not_requested"
	// TestPlanRequired says that the test may have effects, so it needs a plan.
	TestPlanRequired Code = "test_plan_required"
	// TestPlanUnconfirmed says that the owner has not confirmed the plan.
	TestPlanUnconfirmed Code = "test_plan_unconfirmed"
	// NotInPlan says that the confirmed plan does not cover this run.
	NotInPlan Code = "not_in_plan"
)

// Refusals to publish.
const (
	// ReceiptInvalid says that the receipt was not signed by amux.
	ReceiptInvalid Code = "receipt_invalid"
	// ReceiptMismatch says that the call differs from its preview, in `field`.
	ReceiptMismatch Code = "receipt_mismatch"
	// ReceiptExpired says that the preview is too old.
	ReceiptExpired Code = "receipt_expired"
	// SameTurn says that a preview cannot be published in the turn that made it.
	SameTurn Code = "same_turn"
	// NotShown says that this is not the preview that the owner was shown.
	NotShown Code = "not_shown"
	// ConfirmationRequired says that the owner's message does not confirm the preview.
	ConfirmationRequired Code = "confirmation_required"
)

// Refusals to pull or push.
const (
	// MergeConflict says that the two sides made changes that do not fit together.
	MergeConflict Code = "merge_conflict"
	// UnrelatedHistories says that the library and the remote share no commit.
	UnrelatedHistories Code = "unrelated_histories"
	// RemoteRewritten says that the remote's branch has lost commits that it had.
	RemoteRewritten Code = "remote_rewritten"
	// PushRefused says that the remote has commits to pull first, or may not hold a labelled expert.
	PushRefused Code = "push_refused"
)

// Failures of an agent.
const (
	// NoAgent says that no configured agent or model suits the expert.
	NoAgent Code = "no_agent"
	// AgentFailed says that the agent failed.
	AgentFailed Code = "agent_failed"
	// WorkerOffline says that no worker could take the job, so nothing was started.
	WorkerOffline Code = "worker_offline"
	// WorkerLost says that contact with a worker was lost, so its agent's outcome is unknown.
	WorkerLost Code = "worker_lost"
	// NoSandbox says that a command could not be confined, so it was not run.
	NoSandbox Code = "no_sandbox"
)

// An Error is a refusal. Its JSON is what tools return.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`

	CurrentRevision string           `json:"current_revision,omitempty"` // with RevisionConflict
	Field           string           `json:"field,omitempty"`            // with ReceiptMismatch
	Findings        []skills.Finding `json:"findings,omitempty"`         // with ContractViolation
	Reasons         []Reason         `json:"reasons,omitempty"`          // with Incompatible

	// With SecretFound, these are of the first key. A reason or a setting has no Path.
	Path        string              `json:"path,omitempty"`
	Line        int                 `json:"line,omitempty"`
	Fingerprint keyscan.Fingerprint `json:"fingerprint,omitempty"`
}

// A Reason is one thing that a change would break.
type Reason struct {
	Kind    ReasonKind `json:"kind"`
	Message string     `json:"message"`
}

// A ReasonKind says what would be broken.
type ReasonKind string

// The kinds of Reason.
const (
	Schema   ReasonKind = "schema"   // the settings that an expert declares
	Settings ReasonKind = "settings" // a stored value
	Links    ReasonKind = "links"    // a bot or an expert that runs this one
	Labels   ReasonKind = "labels"   // its confidentiality
)

// New returns a refusal whose message is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// From returns the refusal in err's chain. Any other error becomes Failed.
func From(err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	return &Error{Code: Failed, Message: err.Error()}
}

// Reword returns the refusal err with another message, for another reader.
func Reword(err error, message string) *Error {
	reworded := *From(err)
	reworded.Message = message
	return &reworded
}

// Is reports whether err is a refusal with this code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }
