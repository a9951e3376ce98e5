package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"amux/bridge"
	"amux/gitops/refusal"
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
	case strings.TrimSpace(m.Text) == "" && m.Material == "" && m.Images == nil:
		return invalid("That prompt has no text, text file or picture. Send one of those.")
	}
	session.codes.take(&m)
	life := session.life
	c := &chat{session: session}
	if len(leftOut) > 0 {
		c.first = s.router.LanguageOf(m.Sender, "").Pick("The agent gets only text and pictures, so this was left out: %s",
			"Agent 只接收文字和图片，以下内容未发送：%s", strings.Join(leftOut, ", "))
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
	var words, material []string
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			words = append(words, block.Text.Text)
		case block.Image != nil:
			addImage(m, block.Image.Data)
		case block.ResourceLink != nil:
			material = append(material, fmt.Sprintf("The sender refers to %q.", block.ResourceLink.Uri))
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			material = append(material, fmt.Sprintf("The sender attached %q:\n%s", file.Uri, bridge.Fenced("", file.Text)))
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			if file := block.Resource.Resource.BlobResourceContents; file.MimeType != nil && strings.HasPrefix(*file.MimeType, "image/") {
				addImage(m, file.Blob)
			} else {
				leftOut = append(leftOut, fmt.Sprintf("%.200q", file.Uri))
			}
		case block.Audio != nil:
			leftOut = append(leftOut, "audio")
		default:
			leftOut = append(leftOut, "a block of an unknown type")
		}
	}
	m.Text, m.Material = strings.Join(words, "\n"), strings.Join(material, "\n\n")
	return leftOut
}

func addImage(m *turn.Message, encoded string) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		data = nil // the sender is told that it is unreadable
	}
	m.AddImage(data)
}
