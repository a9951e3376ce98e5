package harness

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// agents is every stand-in agent process that amux starts during a script.
type agents struct {
	prompts chan *turn // those that no rule answers, for the script to take
	current *turn

	mu      sync.Mutex
	started []*agent
	turns   []*turn
	rules   []rule
	serving sync.WaitGroup
}

// install makes the stand-in the default agent of the script's home.
func (a *agents) install(s *script, env *testscript.Env) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	a.prompts = make(chan *turn, 256)
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			a.start(conn)
		}
	})
	s.onEnd(func() {
		_ = listener.Close()
		accepting.Wait()
		for _, agent := range a.started {
			agent.crash()
		}
		a.serving.Wait()
		if len(a.prompts) > 0 && !s.t.Failed() {
			s.t.Errorf("the script never took the prompt %q", (<-a.prompts).seen["prompt"])
		}
	})
	entry := fmt.Sprintf("{command: [%s, %q], models: [small, large], permission: read-only}", relayCommand, listener.Addr())
	env.Setenv("STANDIN", entry)
	return configure(s.home(), "default_agent=standin", "agents.standin="+entry)
}

func (a *agents) start(conn net.Conn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	agent := &agent{conn: conn, number: len(a.started) + 1, model: "small", gone: make(chan struct{})}
	a.started = append(a.started, agent)
	a.serving.Go(func() { agent.serve(a.prompted) })
}

func (a *agents) prompted(t *turn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.turns = append(a.turns, t)
	for _, r := range a.rules {
		if allHold(r.matches, t.seen) {
			a.serving.Go(func() { r.answer(t) })
			return
		}
	}
	a.prompts <- t
}

// all returns every turn so far.
func (a *agents) all() []*turn {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.turns)
}

// dismiss ends every turn, now and to come, so that amux can exit.
func (a *agents) dismiss() {
	leave := func(t *turn) { t.reply("Goodbye.") }
	a.mu.Lock()
	a.rules = []rule{{answer: leave}}
	a.mu.Unlock()
	for _, t := range a.all() {
		leave(t)
	}
}

// take makes t the turn that the agent verb plays.
func (s *script) take(t *turn) {
	state[agents](s).current = t
	s.Logf("[the script plays agent %d]", t.agent.number)
	s.Setenv("process", strconv.Itoa(t.agent.number))
	s.Setenv("session", t.agent.Env["AMUX_SESSION_ID"])
	s.Setenv("profile", t.agent.Env["AMUX_PROFILE_DIR"])
	s.Setenv("workspace", t.agent.Dir)
	s.Setenv("credential", t.tools.credential)
}
