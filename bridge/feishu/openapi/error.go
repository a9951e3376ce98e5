package openapi

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// ErrTooLarge reports an answer of more than MaxAnswer bytes.
var ErrTooLarge = errors.New("Feishu's answer is larger than 8 MiB")

// An Error is a call that Feishu refused or never answered.
type Error struct {
	Status  int    `json:"-"` // HTTP's; zero if there was no answer
	Code    int    `json:"code"`
	Message string `json:"msg"`

	wait time.Duration // how long Feishu asks the caller to wait
}

// Error gives the cause, and the remedy where one is known.
func (e *Error) Error() string {
	switch remedy := codes[e.Code].remedy; {
	case e.Status == 0:
		return "Feishu cannot be reached: " + e.Message
	case e.Code == 0:
		return fmt.Sprintf("Feishu answered HTTP %d (%s)", e.Status, e.Message)
	case remedy == "":
		return fmt.Sprintf("Feishu answered %d (%s)", e.Code, e.Message)
	default:
		return fmt.Sprintf("Feishu answered %d (%s): %s", e.Code, e.Message, remedy)
	}
}

// A Kind says what can be done about an error.
type Kind int

// The kinds.
const (
	Refused        Kind = iota // this request failed, but a different one might succeed
	Temporary                  // the same request may succeed later
	TargetGone                 // the message cannot be replied to
	NoThread                   // the message can be replied to, but not in a thread
	ChatBlocked                // nothing can be sent to this chat
	BadCredentials             // the app's id or secret is wrong
	tokenRejected
)

const checkCredentials = "check app_id and the secret, and that base_url is that of the app's brand"

const auditRemedy = "the tenant's content audit refused it, which an e-mail address or a phone number can cause"

var codes = map[int]struct {
	kind   Kind
	remedy string
}{
	10003:      {BadCredentials, checkCredentials},
	10014:      {BadCredentials, checkCredentials},
	10015:      {BadCredentials, checkCredentials},
	230002:     {ChatBlocked, "add the bot to the chat"},
	230006:     {ChatBlocked, "enable the app's bot ability, and publish a version"},
	230011:     {kind: TargetGone},
	230013:     {ChatBlocked, "put the user in the app's availability range, and publish a version"},
	230018:     {ChatBlocked, "the group's settings forbid it"},
	230019:     {kind: TargetGone},
	230020:     {kind: Temporary},
	230022:     {Refused, auditRemedy},
	230027:     {ChatBlocked, "give the app the scopes that the manual lists, and publish a version"},
	230028:     {Refused, auditRemedy},
	230035:     {ChatBlocked, "the bot is muted in this chat"},
	230049:     {kind: Temporary},
	230050:     {kind: TargetGone},
	230071:     {kind: NoThread},
	230072:     {kind: NoThread},
	230111:     {kind: TargetGone},
	231003:     {kind: TargetGone},
	232009:     {ChatBlocked, "the chat has been dissolved"},
	99991400:   {kind: Temporary},
	99991403:   {ChatBlocked, "the tenant's monthly API quota is used up; wait for the next month, or upgrade its plan"},
	99991663:   {kind: tokenRejected},
	99991664:   {kind: tokenRejected},
	99991671:   {kind: tokenRejected},
	99991672:   {Refused, "give the app that scope, and publish a version"},
	99992361:   {Refused, "that open_id belongs to another app"},
	1000040350: {Refused, "the app has too many connections; stop the other programs that use it"},
	1000040351: {
		Refused, "the app belongs to the other brand; set base_url to " + LarkURL + " for Lark, or " + FeishuURL + " for Feishu",
	},
}

// KindOf classifies the error of a call.
func KindOf(err error) Kind {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return Refused
	}
	if known, ok := codes[e.Code]; ok {
		return known.kind
	}
	if e.Status == 0 || e.Status == http.StatusTooManyRequests || e.Status >= http.StatusInternalServerError {
		return Temporary
	}
	return Refused
}

// Unexplained reports whether err is a failed call for which no remedy is known.
func Unexplained(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && codes[e.Code].remedy == ""
}
