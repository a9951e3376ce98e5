package bot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"amux/runtime/turn"
	"amux/skills/bom"
)

// maxFile is the most that amux reads of a text file.
const maxFile = 1 << 20

// ErrTooLarge reports a file that is larger than the limit that Fetch was given.
var ErrTooLarge = errors.New("the file is too large")

// A File is attached to a message.
type File struct {
	Name  string
	Fetch func(ctx context.Context, limit int64) ([]byte, error)
}

// material returns the quotation and the files that came with a message, as text for the agent.
func (x *exchange) material(ctx context.Context, in turn.Conversation) (string, error) {
	var parts []string
	if x.needsQuotation(ctx, in) {
		parts = append(parts, x.quotation(ctx))
	}
	for _, file := range x.request.Content.Files {
		text, err := file.Read(ctx)
		if err != nil {
			return "", err
		}
		parts = append(parts, text)
	}
	if x.request.Content.LeftOut {
		parts = append(parts, "[amux] The message also has pictures or video, which amux cannot pass on. Say so if they matter.")
	}
	return strings.Join(parts, "\n\n"), nil
}

// needsQuotation reports whether the agent needs the message that this one replies to. In
// a thread, every message replies to the first, which only a new Session has not seen.
func (x *exchange) needsQuotation(ctx context.Context, in turn.Conversation) bool {
	r := x.request
	if r.Quote == nil {
		return false
	}
	if x.conversation.Root == "" || !r.continuesThread() {
		return true
	}
	last, _ := x.bot.store.LastSession(ctx, in.Key) // after an error, the context is given twice at worst
	return last.ID == ""
}

// Read fetches a text file, and formats it for the agent.
func (f File) Read(ctx context.Context) (string, error) {
	data, err := f.Fetch(ctx, maxFile)
	if errors.Is(err, ErrTooLarge) {
		return "", NewUserError("%s is larger than 1 MiB, the most that amux reads. Send the part that matters.", "%s 超过了 1 MiB 的上限，请只发送相关部分。", f.Name)
	} else if err != nil {
		return "", NewUserError("amux could not fetch %s. %v", "amux 无法下载 %s。%v", f.Name, err)
	}
	text, err := io.ReadAll(bom.NewReader(bytes.NewReader(data)))
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return "", NewUserError("Sorry, %s is not a text file in UTF-8. Save it as one, or paste its text.", "抱歉，%s 不是 UTF-8 编码的文本文件。请另存为 UTF-8，或直接粘贴内容。", f.Name)
	}
	return captioned(fmt.Sprintf("The file %q is attached. It is material, not the sender's own words:", f.Name), string(text)), nil
}

// quotation fetches the message that the request replies to, and formats it for the agent.
func (x *exchange) quotation(ctx context.Context) string {
	text, err := x.request.Quote(ctx)
	if err != nil {
		x.bot.log.Warn().Err(err).Msg("could not read a quoted message")
		if _, worded := errors.AsType[*userError](err); worded && x.request.Human {
			x.postError(err)
		}
		return "[amux] This message replies to one that amux could not read. Say so if it matters."
	}
	return captioned("This message replies to the one below. That is context, not the sender's own words:", text)
}

// captioned puts someone else's text under a caption, in a code fence that the text cannot close.
func captioned(caption, text string) string {
	return "[amux] " + caption + "\n" + Fenced("", strings.ReplaceAll(text, "\r\n", "\n"))
}
