// Package acp lets an editor talk to amux as it would to a coding agent, over
// the Agent Client Protocol.
//
// ACP names no sender and dates no message, and clients may answer permission requests
// by themselves. So the command line says who the sender is, and a preview is
// confirmed only by sending back the code that was shown under its diff.
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/rs/zerolog"

	"amux/bridge"
	"amux/bridge/terminal"
	"amux/runtime/turn"
	"amux/skills"
)

// Options say where the client is, and who speaks through it.
type Options struct {
	In  io.Reader
	Out io.Writer
	// Owner makes every message an owner's, in private. Otherwise it is a member's.
	Owner bool
	// Profile is the expert that a new Session runs. Zero is the assistant.
	Profile skills.Ref
	// MemberExperts are those that a member may choose besides Profile.
	MemberExperts *turn.ExpertSet
	Version       string
	Log           zerolog.Logger
}

// lastWrites is how long a client that no longer reads may hold up the end.
const lastWrites = 5 * time.Second

// A server answers one client. It takes requests in the order in which they came.
type server struct {
	Options

	router   *bridge.Router
	out      *output
	codes    *issuedCodes
	sessions map[sdk.SessionId]*session
	turns    sync.WaitGroup
}

// Serve answers the client until it hangs up or ctx is done. It then stops
// the turns that it began, and returns once they have ended.
func Serve(ctx context.Context, router *bridge.Router, o Options) error {
	ctx, end := context.WithCancelCause(ctx)
	s := &server{
		Options: o, router: router, out: newOutput(o.Out, end), codes: &issuedCodes{}, sessions: map[sdk.SessionId]*session{},
	}
	context.AfterFunc(ctx, func() { time.AfterFunc(lastWrites, s.out.abandon) })
	lines := make(chan line)
	go func() { end(readLines(ctx, o.In, lines)) }()
	for ctx.Err() == nil {
		select {
		case l := <-lines:
			s.receive(context.WithoutCancel(ctx), l)
		case <-ctx.Done():
		}
	}
	for _, session := range s.sessions {
		session.cancel()
	}
	s.turns.Wait()
	if cause := context.Cause(ctx); !errors.Is(cause, errHungUp) && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// receive acts on one line. A handler that returns no error has answered, or will.
func (s *server) receive(ctx context.Context, l line) {
	r, err := l.parse()
	switch {
	case err != nil:
		s.out.refuse(r.ID, err)
	case r.Method == "": // an answer, though amux asks nothing
	case r.ID != nil:
		if err := s.handle(ctx, r); err != nil {
			s.out.refuse(r.ID, err)
		}
	case r.Method == sdk.AgentMethodSessionCancel:
		if err := call(ctx, r, s.cancel); err != nil {
			s.Log.Warn().Err(err).Msg("could not act on the editor's session/cancel")
		}
	}
}

func (s *server) handle(ctx context.Context, r incoming) error {
	switch r.Method {
	case sdk.AgentMethodInitialize:
		return call(ctx, r, s.initialize)
	case sdk.AgentMethodSessionNew:
		return call(ctx, r, s.newSession)
	case sdk.AgentMethodSessionLoad:
		return call(ctx, r, s.loadSession)
	case sdk.AgentMethodSessionPrompt:
		return call(ctx, r, s.prompt)
	case sdk.AgentMethodSessionSetConfigOption:
		return call(ctx, r, s.setOption)
	case sdk.AgentMethodSessionSetMode:
		return call(ctx, r, s.setMode)
	}
	return sdk.NewMethodNotFound(r.Method)
}

func (s *server) initialize(_ context.Context, id json.RawMessage, _ sdk.InitializeRequest) error {
	s.out.answer(id, sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "amux", Version: s.Version},
		AuthMethods:     []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
		},
	})
	return nil
}

// sender is whoever runs this process, in the role that the options give them.
func (o Options) sender() turn.Sender {
	owner := terminal.OwnerAt("acp:")
	if o.Owner {
		return owner
	}
	return turn.Sender{Role: turn.Member, ID: owner.ID + ":member"}
}
