package bot

import (
	"fmt"
	"runtime/debug"
)

var errPanic = NewUserError("amux hit a bug while it handled this. Its log has the details.", "amux 处理这条消息时遇到了程序错误，详情见日志。")

// recoverPanic, when deferred, keeps a panic from ending more than the work on one
// event or post. It logs the panic, and sets *err unless err is nil.
func (b *Bot) recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		b.log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("recovered from a panic")
		if err != nil {
			*err = errPanic
		}
	}
}
