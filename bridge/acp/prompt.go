package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"amux/bridge"
	"amux/gitops/refusal"
	"amux/runtime/document"
	"amux/runtime/turn"
)

// maxText is the most bytes of text in one prompt, with all that it attaches.
const maxText = 8 << 20

func (s *server) prompt(ctx context.Context, id json.RawMessage, r sdk.PromptRequest) error {
	session, err := s.find(r.SessionId)
	if err != nil {
		return err
	}
	m := s.message(session, "")
	leftOut := fill(&m, r.Prompt)
	switch {
	case len(m.Text)+len(m.Material) > maxText:
		return refusal.New(refusal.TooLarge, "That prompt holds more than %d MiB of text. Send less, or name the files in place of attaching them.", maxText>>20)
	case strings.TrimSpace(m.Text) == "" && m.Material == "" && m.Images == nil && m.Files == nil:
		return invalid("That prompt has no text, file or picture. Send one of those.")
	}
	session.codes.take(&m)
	life := session.life
	c := &chat{session: session}
	if len(leftOut) > 0 {
		c.first = s.router.LanguageOf(m.Sender, "").Pick("amux cannot read this, so it was left out: %s",
			"amux 无法读取以下内容，未发送：%s", strings.Join(leftOut, ", "))
	}
	s.submit(ctx, m, c, func(menu) {
		reason := sdk.StopReasonEndTurn
		if life.Err() != nil {
			reason = sdk.StopReasonCancelled
		}
		s.out.answer(id, sdk.PromptResponse{StopReason: reason})
	})
	return nil
}

// submit queues m, and calls answer after its turn. A session's answers keep the order of its requests.
func (s *server) submit(ctx context.Context, m turn.Message, c *chat, answer func(menu)) {
	session, caller, answered := c.session, s.caller(ctx, c.session), make(chan struct{})
	c.earlier, session.answered = session.answered, answered
	done := s.router.Submit(session.life, m, c)
	s.turns.Go(func() {
		defer close(answered)
		<-done
		<-c.earlier
		_ = c.endActivity() // a failure to write ends the server
		answer(s.refreshMenu(ctx, session, caller))
	})
}

// fill puts a prompt's blocks into m, and names those that no agent can be given.
// Only text blocks are the sender's own words.
func fill(m *turn.Message, blocks []sdk.ContentBlock) (leftOut []string) {
	var material []string
	for _, block := range blocks {
		switch {
		case block.Text != nil:
		case block.Image != nil:
			addImage(m, block.Image.Data)
		case block.ResourceLink != nil:
			material = append(material, fmt.Sprintf("The sender refers to %q.", block.ResourceLink.Uri))
			addLinkedDocument(m, block.ResourceLink.Uri)
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			material = append(material, fmt.Sprintf("The sender attached %q:\n%s", file.Uri, bridge.Fenced("", file.Text)))
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			file := block.Resource.Resource.BlobResourceContents
			m.Files = append(m.Files, encodedFile(pathOf(file.Uri), file.Blob))
		case block.Audio != nil:
			m.Files = append(m.Files, encodedFile("audio."+path.Base(block.Audio.MimeType), block.Audio.Data))
		default:
			leftOut = append(leftOut, "a block of an unknown type")
		}
	}
	if m.Text = sentence(blocks); len(leftOut) > 0 && (strings.TrimSpace(m.Text) != "" || len(material) > 0) {
		material = append(material, "[amux] This could not be passed on. Say so if it matters: "+strings.Join(leftOut, ", "))
	}
	m.Material = strings.Join(material, "\n\n")
	return leftOut
}

// sentence returns what was typed. An editor cuts the text at each mention of a file, so the file's address
// goes back in its place, as code, which requests nothing. A command or a confirmation gets none, because
// some editors add the open file to every prompt.
func sentence(blocks []sdk.ContentBlock) string {
	var (
		words []string
		whole strings.Builder
	)
	for i, block := range blocks {
		if block.Text != nil {
			if i > 0 && len(words) > 0 && address(blocks[i-1]) == "" {
				whole.WriteByte('\n')
			}
			words = append(words, block.Text.Text)
			whole.WriteString(block.Text.Text)
		} else if uri := address(block); uri != "" {
			if before, _ := utf8.DecodeLastRuneInString(whole.String()); whole.Len() > 0 && !unicode.IsSpace(before) {
				whole.WriteByte(' ')
			}
			whole.WriteString("`" + strings.NewReplacer("`", "%60", "\n", "%0A").Replace(uri) + "`")
		}
	}
	typed := strings.Join(words, "\n")
	code := confirmation.FindStringSubmatch(typed)
	if trimmed := strings.TrimSpace(typed); trimmed == "" || trimmed[0] == '/' || code != nil && looksLikeCode(code[3]) {
		return typed
	}
	return whole.String()
}

// address returns the URI of the file that a block stands for, if it stands for one.
func address(block sdk.ContentBlock) string {
	switch {
	case block.ResourceLink != nil:
		return block.ResourceLink.Uri
	case block.Resource == nil:
	case block.Resource.Resource.TextResourceContents != nil:
		return block.Resource.Resource.TextResourceContents.Uri
	case block.Resource.Resource.BlobResourceContents != nil:
		return block.Resource.Resource.BlobResourceContents.Uri
	}
	return ""
}

// pathOf returns the path in a URI, or else all of it.
func pathOf(uri string) string {
	if address, err := url.Parse(uri); err == nil && address.Path != "" {
		return address.Path
	}
	return uri
}

func encodedFile(name, encoded string) turn.File {
	return turn.File{Name: name, Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))), nil
	}}
}

// addLinkedDocument attaches a document of this machine that an owner mentions, as /attach would.
// An editor sends only a link to a file that is not text, and an agent's own tools could not read its words.
func addLinkedDocument(m *turn.Message, uri string) {
	name := pathOf(uri)
	if m.Sender.Role != turn.Owner || !strings.HasPrefix(uri, "file:///") || !document.IsDocument(name) {
		return
	}
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		open := func(context.Context) (io.ReadCloser, error) { return os.Open(name) }
		m.Files = append(m.Files, turn.File{Name: name, Size: info.Size(), Open: open})
	}
}

func addImage(m *turn.Message, encoded string) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		data = nil // the sender is told that it is unreadable
	}
	m.AddImage(data)
}
