package feishu

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"amux/bridge"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
)

// A request is what one event asks of the bot: to answer a message, to act on a
// click, or to forget a message that was recalled.
type request struct {
	event string // the event's type
	id    string // the same each time Feishu resends the event

	from          string // an open_id
	human         bool
	chat          string
	private       bool
	message       string // the one that was sent, recalled or clicked on
	root, parent  string
	thread        string
	written       time.Time // by Feishu's clock; a click has none
	kind, content string
	mentions      []mention
	button        button

	// interrupted says that an earlier process began to answer it, and died.
	interrupted bool
}

type person struct {
	OpenID string `json:"open_id"`
}

// buttonFormat is the version of a button. A card may be clicked after amux is upgraded or downgraded.
const buttonFormat = 1

// A button is the value that a card's button calls back with.
type button struct {
	Format       int             `json:"format"`
	Command      string          `json:"command"`
	Preview      turn.PreviewID  `json:"preview,omitempty"`
	Conversation conversationID  `json:"place"`
	Language     bridge.Language `json:"language,omitempty"`
}

// parseEvent reads an event. A field that is missing or of the wrong type stays empty.
func parseEvent(event []byte) *request {
	var e struct {
		Header struct {
			ID   string `json:"event_id"`
			Type string `json:"event_type"`
		}
		Event struct {
			Sender struct {
				Type string `json:"sender_type"`
				ID   person `json:"sender_id"`
			}
			Message struct {
				ID       string       `json:"message_id"`
				Root     string       `json:"root_id"`
				Parent   string       `json:"parent_id"`
				Thread   string       `json:"thread_id"`
				Chat     string       `json:"chat_id"`
				ChatType string       `json:"chat_type"`
				Written  openapi.Time `json:"create_time"`
				Type     string       `json:"message_type"`
				Content  string
				Mentions []mention
			}

			Recalled string `json:"message_id"`

			Operator person
			Action   struct{ Value button }
			Context  struct {
				Message string `json:"open_message_id"`
				Chat    string `json:"open_chat_id"`
			}
		}
	}
	_ = json.Unmarshal(event, &e) // it decodes what it can
	switch body, m := e.Event, e.Event.Message; e.Header.Type {
	case openapi.MessageRecalled:
		return &request{event: e.Header.Type, id: body.Recalled}
	case openapi.ButtonClicked:
		pressed := body.Action.Value
		return &request{
			event: e.Header.Type, id: cmp.Or(e.Header.ID, uuid.NewString()), from: body.Operator.OpenID, human: true,
			chat: cmp.Or(body.Context.Chat, pressed.Conversation.Chat), message: body.Context.Message, button: pressed,
		}
	default:
		return &request{
			event: e.Header.Type, id: m.ID, from: body.Sender.ID.OpenID, human: body.Sender.Type == "user",
			chat: m.Chat, private: m.ChatType == "p2p", message: m.ID, root: m.Root, parent: m.Parent, thread: m.Thread,
			written: m.Written.Time, kind: m.Type, content: m.Content, mentions: m.Mentions,
		}
	}
}

func (r *request) clicked() bool { return r.event == openapi.ButtonClicked }

// continuesThread reports whether the message is an ordinary reply in a thread. Feishu gives
// each of those the thread's first message as its parent, though it quotes nothing.
func (r *request) continuesThread() bool { return r.thread != "" && r.parent == r.root }
