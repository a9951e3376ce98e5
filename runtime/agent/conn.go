package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent/builtin"
	"amux/runtime/agent/model"
	"amux/skills"
)

// timeouts are how long the driver waits for an agent.
type timeouts struct {
	start   time.Duration // to open its session
	cancel  time.Duration // to end a turn that was cancelled
	silence time.Duration // to say anything at all during a turn
}

var defaultTimeouts = timeouts{start: time.Minute, cancel: 3 * time.Second, silence: 20 * time.Minute}

// A Conn is one ACP session with one agent process. It runs one turn at a
// time; its other methods may be called at any moment.
type Conn struct {
	agent      string
	permission skills.Permission
	timeouts   timeouts
	process    *Process
	rpc        *acp.Connection
	log        zerolog.Logger

	id       acp.SessionId
	about    About
	pictures pictures
	finder   skillFinder
	resumed  bool
	preamble string

	turn     atomic.Pointer[turn] // nil between turns
	closed   atomic.Bool
	shutdown func() error
	gone     chan struct{} // closed when the agent's output has ended
	whyGone  error         // set before that
}

// Start launches an agent and opens its session, on spec's model. It resumes
// spec.Resume if the agent can. ctx bounds the start, not the Conn's life.
func Start(ctx context.Context, launcher Launcher, spec Spec, log zerolog.Logger) (*Conn, error) {
	return start(ctx, launcher, spec, log, defaultTimeouts)
}

func start(ctx context.Context, launcher Launcher, spec Spec, log zerolog.Logger, wait timeouts) (*Conn, error) {
	process, err := launcher.Launch(ctx, spec)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		agent: spec.Placement.Agent, permission: spec.Permission, timeouts: wait, process: process, preamble: process.Setup.Preamble,
		log:  log.With().Str("agent", spec.Placement.Agent).Str("session", spec.Session).Logger(),
		gone: make(chan struct{}), finder: newSkillFinder(process.Setup.Folder, spec.Skills),
	}
	c.connect()

	ctx, cancel := context.WithTimeoutCause(ctx, wait.start,
		c.failure("did not start within %v; check that its command speaks ACP on standard input and output", wait.start))
	defer cancel()
	disarm := context.AfterFunc(ctx, func() { _ = c.Close() }) // only this frees a write that the agent does not read
	err = c.open(context.WithoutCancel(ctx), spec)
	if !disarm() {
		err = context.Cause(ctx)
	}
	if process.Setup.Sandboxed && refusal.Is(err, refusal.AgentFailed) && !strings.Contains(err.Error(), leaveSandbox) {
		err = refusal.New(refusal.AgentFailed,
			"%s. If it starts only outside the sandbox, add the folders that it needs to sandbox.read, or %s",
			refusal.From(err).Message, leaveSandbox)
	}
	if err != nil {
		_ = c.Close() // err matters more
		return nil, err
	}
	return c, nil
}

func (c *Conn) connect() {
	fromAgent, toSDK := io.Pipe()
	c.rpc = acp.NewConnection(c.handleRequest, outbound{c}, fromAgent)
	c.rpc.SetLogger(slog.New(slog.DiscardHandler)) // it would log the agent's lines unmasked
	go func() {
		c.whyGone = c.receive(toSDK)
		close(c.gone)
		_ = toSDK.Close()
	}()
	c.shutdown = sync.OnceValue(func() error {
		c.closed.Store(true)
		err := c.process.Close()
		_ = fromAgent.Close()
		<-c.gone
		<-c.rpc.Done()
		return err
	})
}

// ID is what Spec.Resume takes to continue this conversation in another process.
func (c *Conn) ID() string { return string(c.id) }

// About is what the agent said of itself when it started.
func (c *Conn) About() About { return c.about }

// Resumed reports whether the agent took up the conversation that Spec.Resume named.
func (c *Conn) Resumed() bool { return c.resumed }

// Folder holds the launch's private files, on the agent's machine.
func (c *Conn) Folder() string { return c.process.Setup.Folder }

// Alive reports whether the agent can take another Prompt.
func (c *Conn) Alive() bool {
	select {
	case <-c.gone:
		return false
	case <-c.rpc.Done():
		return false
	default:
		return !c.closed.Load()
	}
}

// Close ends the agent's process and any turn that is running. It is needed
// even if the agent has died, and may be called more than once.
func (c *Conn) Close() error { return c.shutdown() }

func (c *Conn) failure(format string, args ...any) error {
	return refusal.New(refusal.AgentFailed, "the agent %q "+format, append([]any{c.agent}, args...)...)
}

// A preset passes these failures on in its endpoint's words, with no code.
var (
	saysNoAccess = regexp.MustCompile(`(?i)\b401\b|unauthori[sz]ed|authenticat|api.key|(invalid|incorrect) (key|token)`)
	saysNoModel  = regexp.MustCompile(`(?i)model.*(not.found|not exist)|(unknown|invalid|no such) model|模型不存在`)
)

// explain puts the failure of a request into plain words.
func (c *Conn) explain(err error) error {
	if !c.Alive() {
		_ = c.Close() // sets whyGone
		if refusal.Is(c.whyGone, refusal.WorkerLost) {
			return c.whyGone
		}
		return c.failure("has stopped (%v); try again, and if it keeps stopping, see amux's log", c.whyGone)
	}
	if refused, ok := errors.AsType[*acp.RequestError](err); ok && refused.Code == acp.NewAuthRequired(nil).Code {
		return c.failure("is not logged in (%s); %s", c.reason(err),
			cmp.Or(c.process.Setup.Login, "log in with its own program, or give it a key in config.yaml"))
	}
	reason := c.reason(err)
	switch setup := c.process.Setup; {
	case setup.Preset && saysNoAccess.MatchString(reason):
		return c.failure("is not logged in, or its key was refused (%s); %s", reason, setup.Login)
	case setup.Preset && saysNoModel.MatchString(reason):
		return c.failure("cannot use its model (%s); correct models in config.yaml", reason)
	}
	return c.reported(err)
}

// reason is what the agent said about a request that it refused.
func (c *Conn) reason(err error) string { return c.process.reason(err) }

func (p *Process) reason(err error) string {
	refused, ok := errors.AsType[*acp.RequestError](err)
	if !ok {
		return p.secrets.quote(err.Error())
	}
	text := refused.Message
	var data struct{ Details, Error string } // where the TypeScript and Go SDKs put the cause
	if json.Unmarshal(refused.Data, &data) == nil && data.Details+data.Error != "" {
		text += ": " + data.Details + data.Error
	}
	return p.secrets.quote(text)
}

// A Failure is an error that an agent reported. Its message is worded for a chat, and
// its fields let a caller word it for another place. It wraps an agent_failed refusal.
type Failure struct {
	// Problem is in the agent's words, and does not name the agent.
	Problem string
	// Only the built-in agent sets these. The Advice does not suggest changing the prompt.
	Advice string
	Cause  Cause

	refusal error
}

func (f *Failure) Error() string { return f.refusal.Error() }
func (f *Failure) Unwrap() error { return f.refusal }

// A Cause says what may be wrong with the built-in agent's Config.
type Cause string

// The causes.
const (
	WrongEntry Cause = model.WrongEntry // its base URL, its key or its model
	WrongAPI   Cause = model.WrongAPI   // the model needs ResponsesAPI
)

// reported makes a Failure of a request that the agent refused.
func (c *Conn) reported(err error) *Failure {
	reason := c.reason(err)
	failure := &Failure{Problem: reason, refusal: c.failure("failed: %s", reason)}
	var parts builtin.Failure
	refused, ok := errors.AsType[*acp.RequestError](err)
	if ok && c.process.Setup.isBuiltin() && json.Unmarshal(refused.Data, &parts) == nil && parts.Problem != "" {
		quote := c.process.secrets.quote
		failure.Problem, failure.Advice, failure.Cause = quote(parts.Problem), quote(parts.Advice), Cause(parts.Cause)
	}
	return failure
}
