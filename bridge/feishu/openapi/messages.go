package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
)

// The most that Content.Size may be. Feishu takes requests of 30 and 150 KB,
// which also have to hold the other fields.
const (
	MaxCard = 29_000
	MaxText = 149_000
)

// A Content is the body of a message.
type Content struct {
	Type string `json:"msg_type"`
	JSON string `json:"content"`
}

// Text is a plain message. Feishu reads mention tags in it.
func Text(text string) Content { return content("text", map[string]string{"text": text}) }

// Card is an interactive message. The card must be one that JSON can encode.
func Card(card any) Content { return content("interactive", card) }

func content(kind string, body any) Content {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		panic(err)
	}
	return Content{kind, strings.TrimSuffix(encoded.String(), "\n")}
}

// Size is how many bytes the content takes in a request, where it is encoded a second time.
func (c Content) Size() int {
	encoded, _ := json.Marshal(c.JSON) // a string always encodes
	return len(encoded)
}

// A Time is a moment by Feishu's clock. One that is missing or malformed is zero.
type Time struct{ time.Time }

// UnmarshalJSON reads milliseconds, as a string or a number.
func (t *Time) UnmarshalJSON(data []byte) error {
	if ms, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64); err == nil && ms > 0 {
		t.Time = time.UnixMilli(ms)
	}
	return nil
}

// A Target is where a message goes: under Message, or with none into Chat.
type Target struct {
	Chat, Message string
	InThread      bool
	// Person is an open_id. With no Chat, the message goes to their private chat with the bot.
	Person string
}

// Sent is a message that Feishu has accepted.
type Sent struct {
	ID     string `json:"message_id"`
	Thread string `json:"thread_id"`
	At     Time   `json:"create_time"`
}

const messages = "/open-apis/im/v1/messages"

func messagePath(id string) string { return messages + "/" + url.PathEscape(id) }

// Send delivers one message. Its retries share a uuid, so it appears once at most.
func (c *Client) Send(ctx context.Context, to Target, content Content) (Sent, error) {
	body := struct {
		Content
		UUID     string `json:"uuid"`
		Receiver string `json:"receive_id,omitempty"`
		InThread bool   `json:"reply_in_thread,omitempty"`
	}{Content: content, UUID: uuid.NewString(), InThread: to.InThread}
	request := post(messagePath(to.Message)+"/reply", &body)
	if to.Message == "" {
		receiver := "chat_id"
		if body.Receiver = to.Chat; to.Chat == "" {
			receiver, body.Receiver = "open_id", to.Person
		}
		request.ApiPath, request.QueryParams = messages, larkcore.QueryParams{"receive_id_type": {receiver}}
	}
	var answer struct{ Data Sent }
	err := c.call(ctx, longRetry, request, &answer)
	if answer.Data.At.IsZero() {
		answer.Data.At.Time = time.Now() // with an earlier time, a message written during a retry would count as an answer
	}
	return answer.Data, err
}

// Update replaces a card.
func (c *Client) Update(ctx context.Context, message string, card Content) error {
	request := &larkcore.ApiReq{
		HttpMethod: http.MethodPatch, ApiPath: messagePath(message), Body: map[string]string{"content": card.JSON},
	}
	return c.call(ctx, shortRetry, request, nil)
}

// Upload stores a file, and returns the message that attaches it.
func (c *Client) Upload(ctx context.Context, name string, data []byte) (Content, error) {
	form := larkcore.NewFormdata().AddField("file_type", "stream").AddField("file_name", name).AddFile("file",
		bytes.NewReader(data))
	var answer struct {
		Data struct {
			Key string `json:"file_key"`
		}
	}
	err := c.call(ctx, longRetry, post("/open-apis/im/v1/files", form), &answer)
	return content("file", answer.Data), err
}

// MaxPicture is the most bytes that UploadPicture takes.
const MaxPicture = 10 << 20

// UploadPicture stores a picture, and returns the message that shows it.
func (c *Client) UploadPicture(ctx context.Context, data []byte) (Content, error) {
	form := larkcore.NewFormdata().AddField("image_type", "message").AddFile("image", bytes.NewReader(data))
	var answer struct {
		Data struct {
			Key string `json:"image_key"`
		}
	}
	err := c.call(ctx, shortRetry, post("/open-apis/im/v1/images", form), &answer)
	return content("image", answer.Data), err
}

// A ResourceType says what a key stands for.
type ResourceType string

// The types of resource.
const (
	FileResource  ResourceType = "file"
	ImageResource ResourceType = "image"
)

// Resource opens a file or a picture of a message, which is read as it arrives.
func (c *Client) Resource(ctx context.Context, message, key string, kind ResourceType) (body io.ReadCloser, err error) {
	request := get(messagePath(message)+"/resources/"+url.PathEscape(key), larkcore.QueryParams{"type": {string(kind)}})
	err = c.call(ctx, shortRetry, request, &body)
	return body, err
}

// A ChatMessage is a message that was read back from a chat.
type ChatMessage struct {
	ID      string `json:"message_id"`
	Type    string `json:"msg_type"`
	Written Time   `json:"create_time"`
	// Bundle is the forwarded chat that it is a part of, if any.
	Bundle  string `json:"upper_message_id"`
	Deleted bool
	Sender  struct {
		ID   string // a person's open_id, or an app's id
		Type string `json:"sender_type"`
		Name string `json:"sender_name"`
	}
	Body struct{ Content string }
	// Mentions are what the placeholders in its text stand for.
	Mentions []struct{ Key, Name string }
}

// whole asks for names, and for cards as they were sent. Otherwise Feishu replaces a card with a notice to upgrade one's client.
func whole() larkcore.QueryParams {
	return larkcore.QueryParams{"card_msg_content_type": {"user_card_content"}, "with_sender_name": {"true"}}
}

// Read returns a message and, if it is a bundle of forwarded messages, those too.
func (c *Client) Read(ctx context.Context, message string) ([]ChatMessage, error) {
	var answer struct{ Data struct{ Items []ChatMessage } }
	err := c.call(ctx, shortRetry, get(messagePath(message), whole()), &answer)
	if err == nil && len(answer.Data.Items) == 0 {
		err = errors.New("Feishu has no such message")
	}
	return answer.Data.Items, err
}

// Thread yields the messages of a thread, the latest first. An error ends them.
func (c *Client) Thread(ctx context.Context, thread string) iter.Seq2[ChatMessage, error] {
	return func(yield func(ChatMessage, error) bool) {
		query := whole()
		maps.Copy(query, larkcore.QueryParams{
			"container_id_type": {"thread"}, "container_id": {thread}, "sort_type": {"ByCreateTimeDesc"}, "page_size": {"50"},
		})
		for {
			var answer struct {
				Data struct {
					Items []ChatMessage
					More  bool   `json:"has_more"`
					Next  string `json:"page_token"`
				}
			}
			if err := c.call(ctx, shortRetry, get(messages, query), &answer); err != nil {
				yield(ChatMessage{}, err)
				return
			}
			for _, m := range answer.Data.Items {
				if !yield(m, nil) {
					return
				}
			}
			if !answer.Data.More || answer.Data.Next == query.Get("page_token") {
				return
			}
			query.Set("page_token", answer.Data.Next)
		}
	}
}

// React puts an emoji on a message, and returns the reaction's id.
func (c *Client) React(ctx context.Context, message, emoji string) (string, error) {
	var answer struct {
		Data struct {
			ID string `json:"reaction_id"`
		}
	}
	body := map[string]map[string]string{"reaction_type": {"emoji_type": emoji}}
	err := c.call(ctx, shortRetry, post(messagePath(message)+"/reactions", body), &answer)
	return answer.Data.ID, err
}

// Unreact takes a reaction off again.
func (c *Client) Unreact(ctx context.Context, message, reaction string) error {
	path := messagePath(message) + "/reactions/" + url.PathEscape(reaction)
	return c.call(ctx, shortRetry, &larkcore.ApiReq{HttpMethod: http.MethodDelete, ApiPath: path}, nil)
}
