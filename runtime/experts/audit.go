package experts

import (
	"cmp"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// LogRefusal is the one place where refusals of authority are logged, with who asked
// for what. It ignores any other error. request names a command or a tool; it must
// not hold the text of a message, which could be confidential.
func LogRefusal(log zerolog.Logger, caller turn.Caller, request string, err error) {
	if !refusal.Is(err, refusal.NotAuthorized) && !refusal.Is(err, refusal.DelegationRequired) {
		return
	}
	entry := log.Warn().Str("sender", cmp.Or(caller.Sender.ID, "unknown")).Str("request", request)
	if caller.Session != "" {
		entry.Str("session", string(caller.Session))
	}
	if task := caller.Task(); task != "" {
		entry.Str("task", string(task))
	}
	entry.Str("reason", err.Error()).Msg("refused")
}
