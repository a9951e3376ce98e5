package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A session is what ACP calls one, and amux a conversation: /new and /use go on in it.
type session struct {
	id           sdk.SessionId
	conversation turn.Conversation
	out          *output
	codes        *codes

	// life ends when the client cancels, and is then replaced. Only the server's loop uses these.
	life context.Context
	end  context.CancelFunc
	// answered closes once the latest request that became a turn has been answered.
	answered <-chan struct{}

	// choosing counts the choices of an expert that wait for their turn.
	choosing atomic.Int32

	mu   sync.Mutex
	menu menu // as the client last got it
}

// cancel withdraws every message that has been submitted so far.
func (s *session) cancel() {
	s.end()
	s.life, s.end = context.WithCancel(context.Background())
}

func (s *session) update(u sdk.SessionUpdate) error { return s.out.update(s.id, u) }

var assistant = skills.Ref{Namespace: skills.Builtin, Name: "assistant"}

// conversation has the role in its Key, so that neither role can load the other's.
func (o Options) conversation(id sdk.SessionId, cwd string) turn.Conversation {
	in := turn.Conversation{
		Key: "acp:member:" + string(id), Profile: cmp.Or(o.Profile, assistant), Workspace: cwd,
		MemberPermission: skills.ReadOnly, Private: o.Owner, ConfirmsByCode: true,
	}
	if o.Owner {
		in.Key = "acp:owner:" + string(id)
	}
	in.MemberExperts = &turn.ExpertSet{Listed: []skills.Ref{in.Profile}}
	if others := o.MemberExperts; others != nil {
		in.MemberExperts.All, in.MemberExperts.Listed = others.All, append(in.MemberExperts.Listed, others.Listed...)
	}
	return in
}

func (s *server) newSession(ctx context.Context, id json.RawMessage, r sdk.NewSessionRequest) error {
	session, err := s.prepare(sdk.SessionId(uuid.NewString()), r.Cwd, r.McpServers)
	if err != nil {
		return err
	}
	if err := s.router.Open(ctx, session.conversation, nil); err != nil {
		return err
	}
	if session.menu, err = s.menuOf(ctx, s.caller(ctx, session)); err != nil {
		return err
	}
	s.out.answer(id, sdk.NewSessionResponse{
		SessionId: session.id, ConfigOptions: session.menu.options(), Modes: session.menu.modes(),
	})
	s.add(session)
	return nil
}

func (s *server) loadSession(ctx context.Context, id json.RawMessage, r sdk.LoadSessionRequest) error {
	session, err := s.prepare(r.SessionId, r.Cwd, r.McpServers)
	if err != nil {
		return err
	}
	said, err := s.router.Resume(ctx, s.caller(ctx, session))
	if refusal.Is(err, refusal.NotFound) {
		return refusal.Reword(err, "There is no such Session. One is loaded only with the --owner setting that began it, and only while it is kept. Begin a new one.")
	} else if err != nil {
		return err
	}
	if open := s.sessions[session.id]; open != nil {
		open.conversation, session = session.conversation, open
	}
	offered, err := s.menuOf(ctx, s.caller(ctx, session))
	if err != nil {
		return err
	}
	session.swapMenu(offered)
	s.replay(session, said)
	s.out.answer(id, sdk.LoadSessionResponse{ConfigOptions: offered.options(), Modes: offered.modes()})
	s.add(session)
	return nil
}

func (s *server) prepare(id sdk.SessionId, cwd string, servers []sdk.McpServer) (*session, error) {
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() || !filepath.IsAbs(cwd) {
		return nil, invalid("The cwd %.200q is not the absolute path of a folder. Open a project that exists.", cwd)
	}
	if len(servers) > 0 {
		s.Log.Warn().Msg("the editor's MCP servers are not used; an expert has those that its profile names")
	}
	nothingPending := make(chan struct{})
	close(nothingPending)
	session := &session{
		id: id, conversation: s.conversation(id, cwd), out: s.out, codes: &codes{issued: s.codes}, answered: nothingPending,
	}
	session.life, session.end = context.WithCancel(context.Background())
	return session, nil
}

// add comes after the answer that opens a session: Zed drops commands that are advertised before it.
func (s *server) add(session *session) {
	s.sessions[session.id] = session
	var commands []sdk.AvailableCommand
	for _, c := range s.router.Offered(session.conversation) {
		command := sdk.AvailableCommand{Name: strings.TrimPrefix(c.Name, "/"), Description: c.Help}
		if c.Arguments != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Arguments}}
		}
		commands = append(commands, command)
	}
	_ = session.update(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}

// replay sends the stored questions and answers. No preview or code is among them.
func (s *server) replay(session *session, said []turn.Exchange) {
	if len(said) > 0 && said[0].Number > 1 {
		language := s.router.LanguageOf(s.sender(), "")
		_ = session.update(sdk.UpdateAgentMessageText(language.Pick("Only the last %d answers are shown.",
			"仅显示最近的 %d 个回答。", len(said))))
	}
	for _, exchange := range said {
		_ = session.update(sdk.UpdateUserMessageText(withoutControls(exchange.Question)))
		_ = session.update(sdk.UpdateAgentMessageText(withoutControls(exchange.Answer)))
	}
}

func (s *server) find(id sdk.SessionId) (*session, error) {
	if session := s.sessions[id]; session != nil {
		return session, nil
	}
	return nil, refusal.New(refusal.NotFound, "No Session %.80q is open. Send session/new or session/load first.", id)
}

func (s *server) caller(ctx context.Context, session *session) turn.Caller {
	return turn.Caller{Sender: s.sender(), Conversation: session.conversation, Life: ctx}
}

func (s *server) message(session *session, text string) turn.Message {
	return turn.Message{Conversation: session.conversation, Sender: s.sender(), Text: text, Written: time.Now()}
}

func (s *server) cancel(_ context.Context, _ json.RawMessage, r sdk.CancelNotification) error {
	session, err := s.find(r.SessionId)
	if err == nil {
		session.cancel()
	}
	return err
}
