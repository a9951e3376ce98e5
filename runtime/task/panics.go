package task

import (
	"fmt"
	"runtime/debug"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
)

// CatchPanic returns work's error. If work panics, it logs the stack and returns an
// error for the chat, which leaves out the panic's value as that could be anything.
func CatchPanic(log zerolog.Logger, work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			log.Error().Str("panic", fmt.Sprint(value)).Bytes("stack", debug.Stack()).Msg("recovered from a panic")
			err = refusal.New(refusal.Failed, "amux hit a bug and gave up on this. Its log has the details. You can try again.")
		}
	}()
	return work()
}
