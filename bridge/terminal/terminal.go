// Package terminal lets the owner talk to amux over standard input and output:
// at a keyboard, through a pipe, or in JSON lines on behalf of another chat.
package terminal

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/term"

	"amux/bridge"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A Router answers messages. A *bridge.Router is one.
type Router interface {
	// Open locks the conversation's Session, and greets chat unless it is nil.
	Open(ctx context.Context, c turn.Conversation, chat bridge.Chat) error
	// Submit queues m. The channel closes after its last event, and before the
	// first of the turn that follows. Cancelling ctx withdraws it.
	Submit(ctx context.Context, m turn.Message, chat bridge.Chat) <-chan struct{}
	// Commands lists the host commands, each with its slash.
	Commands() []string
	// CompleteRef lists the experts and Skills that begin with typed, if the named command takes one.
	CompleteRef(ctx context.Context, caller turn.Caller, name, typed string) []string
}

// Options say where and how to chat.
type Options struct {
	In, Out *os.File
	// JSON reads and writes one object a line.
	JSON bool
	// Conversation gives every chat its Profile, Insist, Workspace, Worker and MemberExperts.
	Conversation turn.Conversation
	// HistoryFile keeps what was typed at a keyboard. Empty keeps it for this run only.
	HistoryFile string
}

const mainChat = "main"

// Run chats until the input ends, the owner leaves or ctx is done, in which
// case it returns the cause. No turn that it began is running when it returns.
func Run(ctx context.Context, router Router, o Options) error {
	switch {
	case o.JSON:
		return runJSON(ctx, router, o)
	case isTerminal(o.In) && isTerminal(o.Out) && !dumb():
		return runConsole(ctx, router, o)
	default:
		return runPlain(ctx, router, o)
	}
}

// Owner is whoever runs this process.
func Owner() turn.Sender { return OwnerAt(keyPrefix) }

// OwnerAt is Owner, as a sender in another chat on this machine. Their ID begins with its prefix, such as "web:".
func OwnerAt(prefix string) turn.Sender {
	name := strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return turn.Sender{Role: turn.Owner, ID: prefix + name}
}

func (o Options) conversation(chat string) turn.Conversation {
	c := o.Conversation
	c.Key = keyPrefix + chat
	c.MemberPermission = skills.ReadOnly
	c.Private, c.UnknownReaders = !o.JSON, o.JSON // a program may show a chat to anyone
	return c
}

func (o Options) message(chat string, from turn.Sender, text string, written time.Time) turn.Message {
	in := o.conversation(chat)
	in.Private = in.Private || chat == mainChat && from.Role == turn.Owner // that one is the owner's own, whoever else writes there
	return turn.Message{Conversation: in, Sender: from, Text: text, Written: written}
}

// leaveCommands end a plain or keyboard chat, and never reach the Router.
var leaveCommands = []string{"/exit", "/quit"}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func dumb() bool { return os.Getenv("TERM") == "dumb" }

// editorGrace is how long an editor has to tidy up when its turn is stopped.
const editorGrace = 2 * time.Second

// runEditor opens paths in the owner's editor, on the terminal in and out. If
// they are nil the editor reads nothing, and writes to standard error.
func runEditor(ctx context.Context, paths []string, in, out *os.File) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" && in == nil {
		return refusal.New(refusal.InvalidRequest,
			"there is no terminal to open an editor on; set EDITOR to a command that needs none, or use /apply")
	}
	editor = cmp.Or(editor, "vi")
	// As with git, the variable is shell syntax. The paths are only ever arguments.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", "exec " + editor + ` "$@"`, "sh"}, paths...)...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if in != nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, out
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = editorGrace
	if err := cmd.Run(); err != nil {
		return cmp.Or[error](context.Cause(ctx),
			refusal.New(refusal.Failed, "the editor %q failed (%v); check VISUAL and EDITOR, and try again", editor, err))
	}
	return nil
}

func failure(err error) bridge.Event {
	return bridge.Event{Post: turn.Failure{Err: err}, Text: refusal.From(err).Message}
}
