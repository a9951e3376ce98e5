// Package harness runs the acceptance scripts in testdata/scripts against the
// real amux and real git. It plays the people in the chat, the agent and the model.
//
// Each file adds its own verbs with register, and keeps what it must remember
// during a script with state. docs/dev/testing.md lists the verbs.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for TZ, on a machine that has no zones

	"github.com/rogpeppe/go-internal/testscript"
)

// patience bounds every wait. Only a failing script uses it up.
const patience = time.Minute

// Main is the TestMain of amux's main package. The test binary then stands in
// for the amux binary: run under that name, it calls amux.
func Main(m *testing.M, amux func()) {
	testscript.Main(m, map[string]func(){
		"amux":       func() { joinFamily(); amux() },
		relayCommand: relay,
	})
}

// Run runs every script of the module at root, in parallel. Each folder of
// testdata/scripts is a topic, and a subtest.
func Run(t *testing.T, root string) {
	topics, err := os.ReadDir(filepath.Join(root, "testdata", "scripts"))
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range topics {
		t.Run(topic.Name(), func(t *testing.T) {
			t.Parallel()
			RunFolder(t, root, filepath.Join("scripts", topic.Name()))
		})
	}
}

// RunFolder runs the scripts in one folder of the module's testdata.
func RunFolder(t *testing.T, root, folder string) {
	root, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                filepath.Join(root, "testdata", folder),
		Cmds:               verbs,
		RequireUniqueNames: true,
		Setup:              func(env *testscript.Env) error { return setUp(env, root) },
	})
}

// A script is one running script. Its TestScript is set by the first verb.
type script struct {
	*testscript.TestScript
	t      testing.TB
	work   string
	negate bool // the current line begins with !
	states map[reflect.Type]any
	atEnd  []func()
}

type scriptKey struct{}

func setUp(env *testscript.Env, root string) error {
	s := &script{t: env.T().(testing.TB), work: env.WorkDir, states: map[reflect.Type]any{}}
	env.Values[scriptKey{}] = s
	env.Defer(s.end)

	for name, program := range map[string]string{"AMUX": "amux", "GIT": "git"} {
		path, err := exec.LookPath(program)
		if err != nil {
			return err
		}
		env.Setenv(name, path)
	}
	if shipped := os.Getenv("SHIPPED_AMUX"); shipped != "" { // in place of the test binary
		env.Setenv("AMUX", shipped)
		env.Setenv("PATH", filepath.Dir(shipped)+string(os.PathListSeparator)+env.Getenv("PATH"))
	}
	env.Setenv("ROOT", root)
	env.Setenv("HOME", s.work)
	env.Setenv("USER", "tester")
	env.Setenv("TZ", fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)) // it is noon there, so no day ends during the script
	env.Setenv("AMUX_HOME", s.home())
	env.Setenv("ORIGIN", originOf(s.home()))
	// Without atexit_sleep_ms, a process built with -race takes a second to exit.
	env.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(s.work, raceLog))
	env.Setenv(familyVariable, filepath.Join(s.work, familyLock))
	if err := os.Mkdir(s.home(), 0o700); err != nil {
		return err
	}
	return state[agents](s).install(s, env)
}

func (s *script) home() string { return filepath.Join(s.work, "home") }

// onEnd has f run when the script ends, latest first. f reports through s.t.
func (s *script) onEnd(f func()) { s.atEnd = append(s.atEnd, f) }

func (s *script) end() {
	for _, f := range slices.Backward(s.atEnd) {
		f()
	}
	s.checkLeftovers()
}

// state returns the script's one T, which starts as the zero value.
func state[T any](s *script) *T {
	key := reflect.TypeFor[T]()
	if s.states[key] == nil {
		s.states[key] = new(T)
	}
	return s.states[key].(*T)
}

var verbs = map[string]func(*testscript.TestScript, bool, []string){}

// register adds a verb. Its usage begins with its name, after "[!] " if it can
// be negated; least is the number of arguments that it cannot do without.
func register(usage string, least int, run func(s *script, args []string)) {
	rest, negatable := strings.CutPrefix(usage, "[!] ")
	name, _, _ := strings.Cut(rest, " ")
	if verbs[name] != nil {
		panic("two verbs are named " + name)
	}
	verbs[name] = func(ts *testscript.TestScript, negate bool, args []string) {
		if len(args) < least || negate && !negatable {
			ts.Fatalf("usage: %s", usage)
		}
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript, s.negate = ts, negate
		run(s, args)
	}
}

// receive waits for a value, or ends the script for the lack of what.
func receive[T any](s *script, from <-chan T, what string) T {
	select {
	case v := <-from:
		return v
	case <-time.After(patience):
		s.Fatalf("waited in vain for %s", what)
		panic("unreachable")
	}
}

// eventually waits for something that amux announces to nobody.
func (s *script) eventually(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

// qualifier takes "WORD VALUE" off the front of args, if it is there.
func qualifier(args []string, word, otherwise string) (value string, rest []string) {
	if len(args) >= 2 && args[0] == word {
		return args[1], args[2:]
	}
	return otherwise, args
}
