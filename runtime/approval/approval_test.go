package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/runtime/consent"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A chat is one Session on a real library, and the Outlet of its turns.
type chat struct {
	*testing.T
	sessions *Sessions
	session  *Session
	broken   bool // no preview can be delivered
	posts    []turn.Post

	request   change.Patch // the agent's last
	previewed Previewed
}

// inChat runs test with a fake clock.
func inChat(t *testing.T, test func(*chat)) {
	home := t.TempDir()
	library, store := must(gitops.Open(t.Context(), home, zerolog.Nop())), must(state.Open(t.Context(), home))
	t.Cleanup(func() { _, _ = library.Close(), store.Close() })
	if err := store.Sessions().Save(t.Context(), state.Session{ID: "s"}); err != nil {
		t.Fatal(err)
	}
	p := &change.Pipeline{Library: library, Store: store, Origins: experts.NewOrigins(library),
		Key: []byte("key"), Policy: change.Policy{ReceiptTTL: time.Hour, Confirmation: consent.Explicit}}
	synctest.Test(t, func(t *testing.T) {
		c := &chat{T: t, sessions: NewSessions(p)}
		c.restart()
		test(c)
	})
}

func (c *chat) restart() { c.session = must(c.sessions.Open(c.Context(), "s")) }

func (c *chat) Post(_ context.Context, p turn.Post) (time.Time, error) {
	if _, isPreview := p.(turn.Preview); isPreview && c.broken {
		return time.Time{}, errors.New("not delivered")
	}
	c.posts = append(c.posts, p)
	return time.Now(), nil
}

// write binds an owner's message that is written a second from now.
func (c *chat) write(m turn.Message) consent.Binding {
	time.Sleep(time.Second)
	m.Sender.Role, m.Written = turn.Owner, time.Now()
	return c.session.State().Bind(m)
}

type work = func(context.Context, *Call) error

func (c *chat) run(binding consent.Binding, do work) error {
	life, end := context.WithCancel(c.Context())
	caller := turn.Caller{Session: "s", Turn: turn.ID(rand.Text()), Sender: turn.Sender{Role: turn.Owner}, Life: life}
	c.session.BeginTurn(caller.Turn, binding)
	err := c.sessions.Do(c.Context(), caller, do)
	end()
	c.posts = nil
	return errors.Join(err, c.session.EndTurn(c.Context(), c, true))
}

// say runs a turn, which must end with this code, or with no error if it is empty.
func (c *chat) say(text string, do work, want refusal.Code) {
	c.Helper()
	if err := c.run(c.write(turn.Message{Text: text}), do); (err != nil || want != "") && !refusal.Is(err, want) {
		c.Fatalf("%q ended with %v, want %q", text, err, want)
	}
}

func (c *chat) propose(ctx context.Context, call *Call) *change.Proposal {
	c.request = change.Patch{Action: experts.Create, Target: skills.Name("dba").Local(),
		Base: must(call.pipeline.Base(ctx)).Revision}
	return must(call.ProposeRequest(ctx, c.request, ""))
}

func (c *chat) agentPreviews(ctx context.Context, call *Call) (err error) {
	c.previewed, err = call.ShowForAgent(ctx, c.propose(ctx, call))
	return err
}

func (c *chat) agentPublishes(ctx context.Context, call *Call) error {
	_, err := call.Publish(ctx, c.request, c.previewed.Receipt)
	return err
}

func amuxPublishes(ctx context.Context, call *Call) error { return call.PublishShown(ctx) }

func (c *chat) published() bool {
	_, exists := must(c.sessions.pipeline.Base(c.Context())).Pack.Profile("dba")
	return exists
}

func TestAnAgentAndACommandNeedTheSameConfirmation(t *testing.T) {
	publish := turn.Message{Text: "publish"}
	for name, confirmation := range map[string]func(*chat) consent.Binding{
		"written too early": func(c *chat) consent.Binding {
			defer c.say("", c.agentPreviews, "")
			return c.write(publish)
		},
		"of an earlier preview": func(c *chat) consent.Binding {
			c.say("", c.agentPreviews, "")
			defer c.say("", c.agentPreviews, "")
			return c.write(publish)
		},
		"not delivered": func(c *chat) consent.Binding {
			c.broken = true
			c.say("", c.agentPreviews, refusal.Failed)
			return c.write(publish)
		},
		"discarded": func(c *chat) consent.Binding {
			c.say("", c.agentPreviews, "")
			c.say("", func(ctx context.Context, call *Call) error { return call.Discard(ctx) }, "")
			return c.write(publish)
		},
		"quoting another": func(c *chat) consent.Binding {
			c.say("", c.agentPreviews, "")
			return c.write(turn.Message{Text: "publish", About: "another"})
		},
		"meant for a colleague": func(c *chat) consent.Binding {
			c.say("", c.agentPreviews, "")
			return c.write(turn.Message{Text: "publish", MentionsOthers: true})
		},
		"sound": func(c *chat) consent.Binding {
			c.say("", c.agentPreviews, "")
			return c.write(publish)
		},
	} {
		for _, byAgent := range []bool{true, false} {
			inChat(t, func(c *chat) {
				do := amuxPublishes
				if byAgent {
					do = c.agentPublishes
				}
				if err := c.run(confirmation(c), do); c.published() != (name == "sound") || c.published() != (err == nil) {
					c.Errorf("%s, by the agent %t: published %t, with %v", name, byAgent, c.published(), err)
				}
			})
		}
	}
}

func TestAnAgentsPublishIsRefusedUntilALaterYes(t *testing.T) {
	inChat(t, func(c *chat) {
		c.say("publish", func(ctx context.Context, call *Call) error {
			return errors.Join(c.agentPreviews(ctx, call), c.agentPublishes(ctx, call))
		}, refusal.SameTurn)
		c.say("ok", c.agentPublishes, refusal.ConfirmationRequired)
		c.restart()
		c.say("publish", c.agentPublishes, "")
		time.Sleep(2 * time.Hour)
		c.say("again", c.agentPublishes, "") // it finds its commit, although the receipt has expired
	})
}

func TestAnExpiredPreviewIsShownAfreshAndStaysTheAgents(t *testing.T) {
	inChat(t, func(c *chat) {
		c.say("", c.agentPreviews, "")
		time.Sleep(time.Hour)
		c.say("publish", c.agentPublishes, refusal.ReceiptExpired)
		c.say("/publish", amuxPublishes, "")
		if c.published() || len(c.posts) != 2 || c.posts[0] != turn.PreviewedAfresh {
			c.Fatalf("an expired preview led to %v", c.posts)
		}
		if !c.session.PublishesItself(c.write(turn.Message{Text: "publish"})) {
			c.Error("the agent is asked to publish, although it lacks the new receipt")
		}
		c.restart()
		if c.session.PublishesItself(c.write(turn.Message{Text: "publish"})) {
			c.Error("the agent is not asked, although only it has the patch")
		}
	})
}

func TestACandidateNeedsARequestAndAConfirmedPlanAndExpires(t *testing.T) {
	inChat(t, func(c *chat) {
		preparing := func(plan TestPlan) work {
			return func(ctx context.Context, call *Call) error {
				_, err := call.MakeCandidate(ctx, Evaluation{
					Proposal: c.propose(ctx, call), Baseline: &gitops.Snapshot{}, Changed: &gitops.Snapshot{},
					Effects: true, Plan: plan, TTL: time.Minute,
				})
				return err
			}
		}
		plan := TestPlan{Cases: []string{"one"}, Impact: "none"}
		c.say("Make it so.", preparing(plan), refusal.EvaluationNotRequested)
		c.say("Evaluate it.", preparing(TestPlan{}), refusal.TestPlanRequired)
		c.say("Evaluate it.", preparing(plan), refusal.TestPlanUnconfirmed)
		c.say("publish", preparing(plan), refusal.TestPlanUnconfirmed)
		c.say("confirm test", preparing(plan), "")
		if c.session.liveCandidate(time.Now()) == nil || c.session.liveCandidate(time.Now().Add(2*time.Minute)) != nil {
			c.Error("the candidate does not last exactly its time")
		}
	})
}

func TestASessionThatIsNotOpenCanDoNothing(t *testing.T) {
	inChat(t, func(c *chat) {
		c.sessions.Close("s")
		c.say("", c.agentPreviews, refusal.NotAuthorized)
		caller := turn.Caller{Session: "s", Sender: turn.Sender{Role: turn.Owner}, Life: c.Context()}
		expert := must(c.sessions.pipeline.Library.Latest(c.Context(), experts.AuthorChild))
		if err := c.sessions.Admit(c.Context(), caller, expert); !refusal.Is(err, refusal.NotAuthorized) {
			c.Errorf("a launch ended with %v", err)
		}
	})
}

// The mark is how the next amux closes the suggestion, should this one end straight after the commit.
func TestACommitMarksTheSuggestionThatItAnswers(t *testing.T) {
	inChat(t, func(c *chat) {
		c.say("publish", func(ctx context.Context, call *Call) error {
			p, table := c.propose(ctx, call), call.pipeline.Store.Suggestions()
			shown := p.Record()
			shown.Suggestion = must(table.Add(ctx, state.Suggestion{Expert: p.Target, From: "bot:alice"}, 1, false))
			must(call.commitWithCredit(ctx, p, shown))
			want := state.Publishing{Number: shown.Suggestion, Preview: shown.ID, Base: shown.Base}
			if marked := must(table.StillPublishing(ctx)); len(marked) != 1 || marked[0] != want {
				c.Errorf("the marks are %+v, want %+v", marked, want)
			}
			return nil
		}, "")
	})
}
