package feishu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The limits of sending.
const (
	maxText     = 150_000 // bytes of a request
	maxCard     = 30_000
	maxUUID     = 50
	maxPicture  = 10 << 20
	maxPage     = 50
	maxFile     = 30 << 20
	chatsPerSec = 5
)

// A Message is one in a chat, from a person or from the bot.
type Message struct {
	ID, Chat             string
	Group                bool
	Root, Parent, Thread string
	From                 string // an open_id
	FromBot              bool
	Type, Content        string
	Mentions             []Mention
	At                   time.Time
	Forwards             []string // the messages of a merge_forward

	Recalled  bool
	Updates   int
	Reactions []string // their ids
}

// A Mention is what a placeholder in a message's text stands for.
type Mention struct{ Key, OpenID, Name string }

type chats struct {
	messages map[string]*Message
	posts    []*Message // the bot's, oldest first
	byUUID   map[string]*Message
	files    map[string]File
	recent   map[string][]time.Time // of each chat's last posts
}

// A File is an attachment.
type File struct {
	Name string
	Data []byte
}

func (s *Server) serveChats() {
	s.chats = chats{messages: map[string]*Message{}, byUUID: map[string]*Message{}, files: map[string]File{}, recent: map[string][]time.Time{}}
	const messages = "/open-apis/im/v1/messages"
	s.api("POST "+messages, s.send)
	s.api("POST "+messages+"/{id}/reply", s.send)
	s.api("PATCH "+messages+"/{id}", s.about(s.update))
	s.api("GET "+messages+"/{id}", s.about(s.read))
	s.api("POST "+messages+"/{id}/reactions", s.about(func(m *Message, _ *http.Request) (object, *Fault) {
		id := s.newID("reaction-")
		m.Reactions = append(m.Reactions, id)
		return object{"data": object{"reaction_id": id}}, nil
	}))
	s.api("DELETE "+messages+"/{id}/reactions/{reaction}", s.about(func(m *Message, r *http.Request) (object, *Fault) {
		m.Reactions = slices.DeleteFunc(slices.Clone(m.Reactions), func(id string) bool { return id == r.PathValue("reaction") })
		return object{}, nil
	}))
	s.api("GET "+messages, s.list)
	s.api("POST /open-apis/im/v1/images", s.uploadPicture)
	s.api("POST /open-apis/im/v1/files", s.upload)
	s.Mux.HandleFunc("GET "+messages+"/{id}/resources/{key}", s.download)
}

// Posts returns the bot's messages as they are now, oldest first.
func (s *Server) Posts() (posts []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, post := range s.posts {
		posts = append(posts, *post)
	}
	return posts
}

// Message returns a message as it is now.
func (s *Server) Message(id string) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *cmp.Or(s.messages[id], &Message{})
}

// Attach stores a file, and returns the content of a message that attaches it.
func (s *Server) Attach(file File) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := s.newID("file_")
	s.files[key] = file
	return encode(object{"file_key": key, "file_name": file.Name})
}

// AddPicture stores a picture, and returns its key.
func (s *Server) AddPicture(data []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := s.newID("img_")
	s.files[key] = File{Data: data}
	return key
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func invalid(format string, args ...any) *Fault {
	return &Fault{Code: 230001, Message: fmt.Sprintf(format, args...)}
}

// about is an endpoint that acts on the message in its path.
func (s *Server) about(serve func(*Message, *http.Request) (object, *Fault)) endpoint {
	return func(r *http.Request) (object, *Fault) {
		m, fault := s.find(r.PathValue("id"))
		if fault != nil {
			return nil, fault
		}
		return serve(m, r)
	}
}

func (s *Server) find(id string) (*Message, *Fault) {
	switch m := s.messages[id]; {
	case m == nil:
		return nil, invalid("no message %q", id)
	case m.Recalled:
		return nil, &Fault{Code: 230011, Message: "The message was withdrawn."}
	default:
		return m, nil
	}
}

type sendRequest struct {
	Type     string `json:"msg_type"`
	Content  string `json:"content"`
	UUID     string `json:"uuid"`
	Chat     string `json:"receive_id"`
	InThread bool   `json:"reply_in_thread"`
}

func (s *Server) send(r *http.Request) (object, *Fault) {
	var request sendRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.UUID) > maxUUID {
		return nil, invalid("malformed request")
	}
	post := s.byUUID[request.UUID]
	if post == nil || request.UUID == "" {
		var fault *Fault
		if post, fault = s.accept(r, request); fault != nil {
			return nil, fault
		}
		s.messages[post.ID], s.byUUID[request.UUID], s.posts = post, post, append(s.posts, post)
	}
	return object{"data": object{"message_id": post.ID, "chat_id": post.Chat, "thread_id": post.Thread, "create_time": millis(post.At)}}, nil
}

func (s *Server) accept(r *http.Request, request sendRequest) (*Message, *Fault) {
	post := &Message{Chat: request.Chat, From: s.Bot, FromBot: true, Type: request.Type, Content: request.Content}
	parent := &Message{}
	if id := r.PathValue("id"); id != "" {
		var fault *Fault
		if parent, fault = s.find(id); fault != nil {
			return nil, fault
		}
		post.Chat, post.Group = parent.Chat, parent.Group
	} else if person, ok := strings.CutPrefix(post.Chat, "ou_"); ok && r.FormValue("receive_id_type") == "open_id" {
		post.Chat = "oc_" + person // their private chat with the bot
	} else if r.FormValue("receive_id_type") != "chat_id" || post.Chat == "" {
		return nil, &Fault{Code: 99992402, Message: "field validation failed"}
	} else if ok {
		return nil, invalid("an open_id is no chat_id")
	}
	if fault := cmp.Or(s.check(post.Type, post.Content, r.ContentLength), s.throttle(post.Chat)); fault != nil {
		return nil, fault
	}
	post.ID, post.At = s.newID("om_"), s.now()
	s.link(post, parent, request.InThread)
	return post, nil
}

// link makes m a reply to parent. In a thread, every message's parent is the first.
func (s *Server) link(m, parent *Message, inThread bool) {
	if inThread && parent.Thread == "" {
		parent.Thread, parent.Root = s.newID("omt_"), ""
	}
	m.Root, m.Parent, m.Thread = cmp.Or(parent.Root, parent.ID), parent.ID, parent.Thread
	if m.Thread != "" {
		m.Parent = m.Root
	}
}

func (s *Server) throttle(chat string) *Fault {
	now := time.Now()
	s.recent[chat] = slices.DeleteFunc(s.recent[chat], func(at time.Time) bool { return now.Sub(at) >= time.Second })
	if len(s.recent[chat]) >= chatsPerSec {
		return &Fault{Code: 230020, Message: "This operation triggers the frequency limit."}
	}
	s.recent[chat] = append(s.recent[chat], now)
	return nil
}

func (s *Server) update(m *Message, r *http.Request) (object, *Fault) {
	var request sendRequest
	if json.NewDecoder(r.Body).Decode(&request) != nil || m.Type != "interactive" {
		return nil, invalid("only a card can be updated")
	}
	if fault := s.check(m.Type, request.Content, r.ContentLength); fault != nil {
		return nil, fault
	}
	m.Content = request.Content
	m.Updates++
	return object{}, nil
}

var errNoPermission = &Fault{Code: 230027, Message: "Lack of necessary permissions."}

func (s *Server) read(m *Message, r *http.Request) (object, *Fault) {
	if m.Group && slices.Contains(s.withheld, groupScope) {
		return nil, errNoPermission
	}
	return object{"data": object{"items": s.withForwarded(m, r)}}, nil
}

func (s *Server) withForwarded(m *Message, r *http.Request) []object {
	items := []object{s.item(m, r)}
	for _, id := range m.Forwards {
		inner := s.withForwarded(s.messages[id], r)
		inner[0]["upper_message_id"] = m.ID
		items = append(items, inner...)
	}
	return items
}

func (s *Server) item(m *Message, r *http.Request) object {
	content := m.Content
	if m.Type == "interactive" && r.FormValue("card_msg_content_type") != "user_card_content" {
		content = `{"elements":[[{"tag":"text","text":"Please upgrade your client to view this content"}]]}`
	}
	var mentions []object
	for _, mention := range m.Mentions {
		mentions = append(mentions, object{"key": mention.Key, "id": mention.OpenID, "name": mention.Name})
	}
	name := strings.TrimPrefix(m.From, "ou_")
	sender := object{"id": m.From, "sender_type": "user"}
	if m.From == s.Bot {
		sender = object{"id": s.ID, "sender_type": "app"}
	} else if m.FromBot {
		sender = object{"id": "cli_" + name, "sender_type": "app"}
	}
	if r.FormValue("with_sender_name") == "true" {
		sender["sender_name"] = name
	}
	return object{
		"message_id": m.ID, "msg_type": m.Type, "create_time": millis(m.At), "deleted": m.Recalled, "sender": sender,
		"body": object{"content": content}, "mentions": mentions,
	}
}

// list gives a page of a thread's messages.
func (s *Server) list(r *http.Request) (object, *Fault) {
	size, _ := strconv.Atoi(r.FormValue("page_size"))
	if r.FormValue("container_id_type") != "thread" || r.FormValue("container_id") == "" || size > maxPage {
		return nil, invalid("not a page of a thread")
	}
	var thread []*Message
	for _, m := range s.messages {
		if m.Thread == r.FormValue("container_id") {
			if thread = append(thread, m); m.Group && slices.Contains(s.withheld, groupScope) {
				return nil, errNoPermission
			}
		}
	}
	slices.SortFunc(thread, func(a, b *Message) int { return a.At.Compare(b.At) })
	if r.FormValue("sort_type") == "ByCreateTimeDesc" {
		slices.Reverse(thread)
	}
	from, _ := strconv.Atoi(r.FormValue("page_token"))
	to := min(from+cmp.Or(size, 20), len(thread))
	var items []object
	for _, m := range thread[from:to] {
		items = append(items, s.item(m, r))
	}
	return object{"data": object{"items": items, "has_more": to < len(thread), "page_token": strconv.Itoa(to)}}, nil
}

func (s *Server) uploadPicture(r *http.Request) (object, *Fault) {
	part, _, err := r.FormFile("image")
	if err != nil || r.FormValue("image_type") != "message" {
		return nil, &Fault{Code: 234001, Message: "Invalid request param."}
	}
	defer part.Close()
	data, _ := io.ReadAll(part)
	if len(data) == 0 || len(data) > maxPicture {
		return nil, &Fault{Code: 234006, Message: "The picture is empty or too large."}
	}
	key := s.newID("img_")
	s.files[key] = File{Data: data}
	return object{"data": object{"image_key": key}}, nil
}

func (s *Server) upload(r *http.Request) (object, *Fault) {
	part, _, err := r.FormFile("file")
	if err != nil || r.FormValue("file_type") != "stream" || r.FormValue("file_name") == "" {
		return nil, &Fault{Code: 234001, Message: "Invalid request param."}
	}
	defer part.Close()
	data, _ := io.ReadAll(part)
	if len(data) == 0 || len(data) > maxFile {
		return nil, &Fault{Code: 234006, Message: "The file is empty or too large."}
	}
	key := s.newID("file_")
	s.files[key] = File{r.FormValue("file_name"), data}
	return object{"data": object{"file_key": key}}, nil
}

// isForwarded reports whether a message is in a forwarded chat. Feishu gives its attachments only by the id of that.
func (s *Server) isForwarded(id string) bool {
	for _, m := range s.messages {
		if slices.Contains(m.Forwards, id) {
			return true
		}
	}
	return false
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	file, ok := s.files[r.PathValue("key")]
	ok = ok && s.authorized(r) && s.messages[r.PathValue("id")] != nil && !s.isForwarded(r.PathValue("id")) &&
		(r.FormValue("type") == "image") == strings.HasPrefix(r.PathValue("key"), "img_")
	s.mu.Unlock()
	if !ok {
		(&Fault{Code: 234003, Message: "File not in message."}).write(w)
		return
	}
	_, _ = w.Write(file.Data)
}
