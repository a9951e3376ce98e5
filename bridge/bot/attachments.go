package bot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/bridge"
	"amux/runtime/turn"
	"amux/skills/bom"
)

// maxFile is the most that amux reads of a text file.
const maxFile = 1 << 20

// A File is attached to a message.
type File struct {
	Name string
	// Fetch returns the file, or if it is longer than limit, its first limit bytes.
	Fetch func(ctx context.Context, limit int64) ([]byte, error)
}

// attach gives m the quotation, the files and the pictures that came with it.
// A text file that cannot be read is an error, unless it is only quoted.
func (r *responder) attach(ctx context.Context, m *turn.Message) error {
	var (
		parts  []string
		quoted Content
	)
	own := r.incoming.Content
	if r.needsQuotation(ctx, m.Conversation) {
		var text string
		text, quoted = r.quotation(ctx)
		parts = append(parts, text)
	}
	for _, file := range own.Files {
		text, err := file.read(ctx)
		if err != nil {
			return err
		}
		parts = append(parts, text)
	}
	if fetched := r.addPictures(ctx, m, slices.Concat(own.Pictures, quoted.Pictures)); !fetched || own.LeftOut {
		parts = append(parts, "[amux] The message also has pictures or video that amux could not pass on. Say so if they matter.")
	}
	m.Material = strings.Join(parts, "\n\n")
	return nil
}

// addPictures reports whether every picture that it tried could be fetched. It stops once they are
// past the limits of a message. The runtime tells the sender of any that is left out.
func (r *responder) addPictures(ctx context.Context, m *turn.Message, pictures []File) (fetched bool) {
	fetched = true
	for _, picture := range pictures {
		data, err := picture.Fetch(ctx, turn.MaxImageBytes+1)
		if err != nil {
			r.bot.log.Warn().Err(err).Msg("could not fetch a picture")
			fetched, data = false, nil
		}
		m.AddImage(data)
		if _, leftOut := m.Images.Usable(); slices.Contains(leftOut, turn.TooManyPictures) {
			break
		}
	}
	return fetched
}

// needsQuotation reports whether the agent needs the message that this one replies to. In
// a thread, every message replies to the first, which only a new Session has not seen.
func (r *responder) needsQuotation(ctx context.Context, conversation turn.Conversation) bool {
	in := r.incoming
	if in.Quote == nil {
		return false
	}
	if r.conversation.Root == "" || !in.continuesThread() {
		return true
	}
	// After an error, the context is given twice at worst.
	last, _ := r.bot.store.Sessions().Last(ctx, conversation.Key)
	if last.ID == "" || last.Answered() {
		return last.ID == ""
	}
	// The Session has had only commands, such as /use. If the first message was for the bot, it has been dealt with.
	forTheBot, _ := r.bot.inbox.Has(ctx, in.Root)
	return !forTheBot
}

// read fetches a text file, and formats it for the agent.
func (f File) read(ctx context.Context) (string, error) {
	data, err := f.Fetch(ctx, maxFile+1)
	if len(data) > maxFile {
		return "", NewUserError("%s is larger than 1 MiB, the most that amux reads. Send the part that matters.",
			"%s 超过了 1 MiB 的上限，请只发送相关部分。", f.Name)
	} else if err != nil {
		return "", NewUserError("amux could not fetch %s. %v", "amux 无法下载 %s。%v", f.Name, err)
	}
	text, err := io.ReadAll(bom.NewReader(bytes.NewReader(data)))
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return "", NewUserError("Sorry, %s is not a text file in UTF-8. Save it as one, or paste its text.",
			"抱歉，%s 不是 UTF-8 编码的文本文件。请另存为 UTF-8，或直接粘贴内容。", f.Name)
	}
	return captioned(fmt.Sprintf("The file %q is attached. It is material, not the sender's own words:", f.Name), string(text)), nil
}

// quotation fetches the message that the message replies to, and formats it for the agent.
func (r *responder) quotation(ctx context.Context) (string, Content) {
	quoted, err := r.incoming.Quote(ctx)
	if err != nil {
		r.bot.log.Warn().Err(err).Msg("could not read a quoted message")
		if _, worded := errors.AsType[*userError](err); worded && r.incoming.Human {
			r.postError(err)
		}
		return "[amux] This message replies to one that amux could not read. Say so if it matters.", Content{}
	}
	texts := []string{quoted.Text}
	for _, file := range quoted.Files {
		text, err := file.read(ctx)
		if err != nil {
			text = "(" + err.Error() + ")"
		}
		texts = append(texts, text)
	}
	if len(quoted.Pictures) > 0 {
		texts = append(texts, "(a picture)")
	}
	return captioned("This message replies to the one below. That is context, not the sender's own words:",
		strings.TrimSpace(strings.Join(texts, "\n"))), quoted
}

// captioned puts someone else's text under a caption, in a code fence that the text cannot close.
func captioned(caption, text string) string {
	return "[amux] " + caption + "\n" + bridge.Fenced("", strings.ReplaceAll(text, "\r\n", "\n"))
}
