package feishu

import (
	"cmp"
	"fmt"
	"time"
)

func millis(t time.Time) string { return fmt.Sprint(t.UnixMilli()) }

// Event wraps body as an event of this type, with an event_id of its own.
func (s *Server) Event(kind string, body any) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	header := object{"event_id": s.newID("event-"), "event_type": kind, "app_id": s.ID, "create_time": millis(time.Now())}
	return []byte(encode(object{"schema": "2.0", "header": header, "event": body}))
}

// Text is the content of a text message.
func Text(text string) string { return encode(object{"text": text}) }

// Write puts a person's message in its chat, and returns it with its id and time.
// One with a Parent quotes that, or with inThread joins its thread. The bot hears
// nothing until the message's event is pushed.
func (s *Server) Write(m Message, inThread bool) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.ID, m.Type, m.At = s.newID("om_"), cmp.Or(m.Type, "text"), s.now()
	if parent := s.messages[m.Parent]; parent != nil {
		s.link(&m, parent, inThread)
	}
	s.messages[m.ID] = new(m)
	return m
}

// Received is the event of a message. Each call makes another delivery of it.
func (s *Server) Received(m Message) []byte {
	message := object{
		"message_id": m.ID, "chat_id": m.Chat, "chat_type": "p2p", "create_time": millis(m.At),
		"message_type": m.Type, "content": m.Content,
	}
	if m.Group {
		message["chat_type"] = "group"
	}
	for key, id := range map[string]string{"root_id": m.Root, "parent_id": m.Parent, "thread_id": m.Thread} {
		if id != "" {
			message[key] = id
		}
	}
	var mentions []object
	for _, mention := range m.Mentions {
		mentions = append(mentions, object{"key": mention.Key, "name": mention.Name, "id": object{"open_id": mention.OpenID}})
	}
	message["mentions"] = mentions
	sender := object{"sender_type": "user", "sender_id": object{"open_id": m.From, "user_id": "u-" + m.From}}
	if m.FromBot {
		sender["sender_type"] = "bot"
	}
	return s.Event("im.message.receive_v1", object{"sender": sender, "message": message})
}

// Recall withdraws a message, and returns the event of that.
func (s *Server) Recall(id string) []byte {
	s.mu.Lock()
	m := s.messages[id]
	m.Recalled = true
	s.mu.Unlock()
	return s.Event("im.message.recalled_v1", object{"message_id": id, "chat_id": m.Chat, "recall_time": millis(time.Now())})
}

// Click is the event of someone pressing a card's button. With no operator, it names none.
func (s *Server) Click(card Message, button Button, operator string) []byte {
	body := object{
		"action":  object{"tag": "button", "value": button.Value},
		"context": object{"open_message_id": card.ID, "open_chat_id": card.Chat},
	}
	if operator != "" {
		body["operator"] = object{"open_id": operator}
	}
	return s.Event("card.action.trigger", body)
}
