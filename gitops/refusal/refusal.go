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
	InvalidRequest Code = "invalid_request"
	NotAuthorized  Code = "not_authorized"
	NotFound       Code = "not_found"
	LibraryInvalid Code = "library_invalid"
	// Failed means that something went wrong, such as a full disk. The request itself may be fine.
	Failed Code = "failed"
)

// Refusals of a change.
const (
	AlreadyExists     Code = "already_exists"
	RevisionConflict  Code = "revision_conflict"
	BadPatch          Code = "bad_patch"
	ForbiddenPath     Code = "forbidden_path"
	BinaryPatch       Code = "binary_patch"
	TooLarge          Code = "too_large"
	NoChange          Code = "no_change"
	ContractViolation Code = "contract_violation"
	Incompatible      Code = "incompatible"
	// SecretFound says that it would add a key, or the value of a configured secret.
	SecretFound Code = "secret_found"
	// DelegationRequired says that the expert is labelled, so only the author child may read it.
	DelegationRequired Code = "delegation_required"
	// PrivateWords says that it copies a question that was asked in private.
	PrivateWords Code = "private_words"
)

// Refusals to evaluate.
const (
	EvaluationNotRequested Code = "evaluation_not_requested"
	TestPlanRequired       Code = "test_plan_required"
	TestPlanUnconfirmed    Code = "test_plan_unconfirmed"
	NotInPlan              Code = "not_in_plan"
)

// Refusals to publish.
const (
	ReceiptInvalid       Code = "receipt_invalid"
	ReceiptMismatch      Code = "receipt_mismatch"
	ReceiptExpired       Code = "receipt_expired"
	SameTurn             Code = "same_turn"
	NotShown             Code = "not_shown"
	ConfirmationRequired Code = "confirmation_required"
)

// Refusals to pull or push.
const (
	MergeConflict      Code = "merge_conflict"
	UnrelatedHistories Code = "unrelated_histories"
	// RemoteRewritten says that the remote's branch has lost commits that it had.
	RemoteRewritten Code = "remote_rewritten"
	// PushRefused says that the remote has commits to pull first, or may not hold a labelled expert.
	PushRefused Code = "push_refused"
)

// Failures of an agent.
const (
	NoAgent     Code = "no_agent"
	AgentFailed Code = "agent_failed"
	// WorkerOffline says that no worker could take a launch, so nothing was started.
	WorkerOffline Code = "worker_offline"
	// WorkerLost says that contact with a worker was lost, so the outcome of its agent is unknown.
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
