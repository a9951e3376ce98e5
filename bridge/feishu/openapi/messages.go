package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

// A ResourceType says what a key stands for.
type ResourceType string

// The types of resource.
const (
	FileResource  ResourceType = "file"
	ImageResource ResourceType = "image"
)

// Resource returns a file or a picture of a message. Of one that is longer than limit, it reads only that many bytes.
func (c *Client) Resource(ctx context.Context, message, key string, kind ResourceType, limit int64) (data []byte, err error) {
	request := get(messagePath(message)+"/resources/"+url.PathEscape(key), larkcore.QueryParams{"type": {string(kind)}})
	err = c.call(context.WithValue(ctx, readLimit{}, limit), shortRetry, request, &data)
	return data, err
}

// A ChatMessage is a message that was read back from a chat.
type ChatMessage struct {
	Type    string `json:"msg_type"`
	Deleted bool
	Body    struct{ Content string }
	// Mentions are what the placeholders in its text stand for.
	Mentions []struct{ Key, Name string }
}

// Read returns a message and, if it is a bundle of forwarded messages, those too.
func (c *Client) Read(ctx context.Context, message string) ([]ChatMessage, error) {
	var answer struct{ Data struct{ Items []ChatMessage } }
	// Without this parameter, Feishu replaces a card with a notice to upgrade one's client.
	query := larkcore.QueryParams{"card_msg_content_type": {"user_card_content"}}
	err := c.call(ctx, shortRetry, get(messagePath(message), query), &answer)
	if err == nil && len(answer.Data.Items) == 0 {
		err = errors.New("Feishu has no such message")
	}
	return answer.Data.Items, err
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
