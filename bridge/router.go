// Package bridge turns what people say into turns, and what amux posts into
// words. Its subpackages connect it to the places where they talk.
package bridge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"amux/runtime/change"
	"amux/runtime/eval"
	"amux/runtime/experts"
	"amux/runtime/hub"
	"amux/runtime/team"
	"amux/runtime/turn"
	"amux/skills"
)

// Services are the parts of the runtime that host commands call.
type Services struct {
	Hub         *hub.Hub
	Catalog     *experts.Catalog
	Settings    *experts.Settings
	Pipeline    *change.Pipeline
	Remote      *change.Remote
	Evaluator   *eval.Evaluator
	Suggestions *team.Suggestions
	Usage       team.Usage
	Activity    team.Activity
}

// A Router sends host commands to amux and every other message to an agent.
type Router struct {
	runtime Services
	// language is used until a sender's own language is detected.
	language Language

	mu        sync.Mutex
	languages map[string]Language // by sender
}

// NewRouter returns a Router that speaks language until it is written to in another.
func NewRouter(runtime Services, language Language) *Router {
	return &Router{
		runtime: runtime, language: language, languages: map[string]Language{},
	}
}

// Open locks a conversation's Session, and greets chat unless it is nil.
func (r *Router) Open(ctx context.Context, in turn.Conversation, chat Chat) error {
	if err := r.runtime.Hub.Open(ctx, in); err != nil || chat == nil {
		return err
	}
	out := renderer{chat: chat, Language: r.language}
	opening := turn.Message{Conversation: in, Sender: turn.Sender{Role: turn.Owner}, Written: time.Now()}
	<-r.runtime.Hub.Submit(ctx, opening, out, func(ctx context.Context, t *hub.Turn) error {
		return out.notice(ctx, greeting(out.Language, t.Status(ctx)))
	})
	return nil
}

// Submit queues a message, and never waits for a turn. The channel closes after
// the last event that it causes. Cancelling ctx withdraws the message.
func (r *Router) Submit(ctx context.Context, m turn.Message, chat Chat) <-chan struct{} {
	word, rest, isCommand := splitCommand(m.Text)
	if !isCommand {
		out := &renderer{chat: chat, Language: r.LanguageOf(m.Sender, m.Text)}
		return r.submit(ctx, m, out, func(ctx context.Context, t *hub.Turn) error {
			out.answer = t.Caller().Turn
			return t.Answer(ctx)
		})
	}
	call := &call{router: r, renderer: renderer{chat: chat, Language: r.LanguageOf(m.Sender, "")}}
	command, err := call.parse(word, rest)
	m.Text = cmp.Or(command.means.in(call.Language), m.Text)
	if err == nil && command.name == stopCommand {
		// /stop acts at once, but its answer is queued behind the turns that it stops.
		call.stopped, err = r.runtime.Hub.Stop(ctx, m.Conversation, m.Sender)
	}
	return r.submit(ctx, m, &call.renderer, func(ctx context.Context, t *hub.Turn) error {
		if err != nil {
			return err
		}
		call.turn = t
		return call.run(ctx, command)
	})
}

// Do queues work that no command's words can ask for, as a page's editor has. In all else it is Submit.
func (r *Router) Do(ctx context.Context, m turn.Message, chat Chat, work hub.Handler) <-chan struct{} {
	return r.submit(ctx, m, &renderer{chat: chat, Language: r.LanguageOf(m.Sender, "")}, work)
}

func (r *Router) submit(ctx context.Context, m turn.Message, out *renderer, handle hub.Handler) <-chan struct{} {
	out.byCode = m.Conversation.ConfirmsByCode
	done := r.runtime.Hub.Submit(ctx, m, out, func(ctx context.Context, t *hub.Turn) error {
		if watcher, ok := out.chat.(Watcher); ok {
			if err := watcher.Begin(ctx); err != nil {
				return err
			}
		}
		return handle(ctx, t)
	})
	go func() {
		<-done
		r.runtime.Suggestions.Wake() // the turn may have made or closed one
	}()
	return done
}

// LanguageOf returns the language of text, or else the one that sender last wrote in.
func (r *Router) LanguageOf(sender turn.Sender, text string) Language {
	r.mu.Lock()
	defer r.mu.Unlock()
	if language, ok := detect(text); ok {
		r.languages[sender.ID] = language
	}
	if language, ok := r.languages[sender.ID]; ok {
		return language
	}
	return r.language
}

// SetLanguage has amux speak a language to sender, until they write in another.
func (r *Router) SetLanguage(sender turn.Sender, language Language) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.languages[sender.ID] = language
}

// Resume is Open, for a conversation that must have a Session already. It returns what was last said there.
func (r *Router) Resume(ctx context.Context, caller turn.Caller) ([]turn.Exchange, error) {
	return r.runtime.Hub.Resume(ctx, caller)
}

// Choices returns the expert of the caller's open conversation, and those that they may choose.
// The first is always among the second, even with an error.
func (r *Router) Choices(ctx context.Context, caller turn.Caller) (current skills.Ref, choices []experts.Expert, err error) {
	current = r.runtime.Hub.Expert(caller.Conversation)
	choices, err = r.runtime.Catalog.Experts(ctx, caller)
	choices = slices.DeleteFunc(choices, func(e experts.Expert) bool { return e.Ref.RunByAmux() || !caller.MayPick(e.Ref) })
	if !slices.ContainsFunc(choices, func(e experts.Expert) bool { return e.Ref == current }) {
		choices = append(choices, experts.Expert{Ref: current})
	}
	return current, choices, err
}
