package harness

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"amux/testdata/standin/network"
)

func init() {
	register("worker add|start|online|offline|drain|kill|exits|forgets NAME [ARG...]", 2, controlWorker)
	register("network cut|down|up", 1, func(s *script, args []string) {
		switch net := s.network(); args[0] {
		case "cut":
			net.Cut()
		case "down", "up":
			net.SetDown(args[0] == "down")
		default:
			s.Fatalf("a network cannot %s", args[0])
		}
	})
}

// A cluster is the workers of a script, each with its home in $WORK/NAME.
type cluster struct {
	network *network.Network
	tokens  map[string]string
	running map[string]*process
}

// network makes the script's home a hub, at its first use.
func (s *script) network() *network.Network {
	c := state[cluster](s)
	if c.network == nil {
		c.network, c.tokens, c.running = network.New(s.t), map[string]string{}, map[string]*process{}
		s.Check(configure(s.home(), "cluster.listen="+c.network.Hub, "cluster.advertise="+c.network.Address))
	}
	return c.network
}

func controlWorker(s *script, args []string) {
	s.network()
	c, action, name, rest := state[cluster](s), args[0], args[1], args[2:]
	home := filepath.Join(s.work, name)
	switch action {
	case "add":
		s.Check(s.Exec(s.Getenv("AMUX"), "worker", "add", name))
		c.tokens[name] = strings.TrimSpace(s.ReadFile("stdout"))
		s.Setenv("token", c.tokens[name])
		s.Check(os.MkdirAll(home, 0o700))
		own := []string{"default_agent=standin", "agents.standin=" + s.Getenv("STANDIN"), "agents.standin.env.ON=" + name}
		s.Check(configure(home, append(own, rest...)...))
	case "start":
		c.running[name] = s.startWorker(home, c.tokens[name])
		// A server that starts next waits only a few seconds, which the worker must not spend on starting.
		c.running[name].awaitLog(s, "online|cannot reach the server")
	case "online", "offline":
		listed := regexp.MustCompile(`(?m)^` + name + ` +` + action + `$`)
		s.eventually(name+" is "+action, func() bool {
			s.Check(s.Exec(s.Getenv("AMUX"), "worker", "list"))
			return listed.MatchString(s.ReadFile("stdout"))
		})
	case "drain":
		s.Check(c.running[name].cmd.Process.Signal(syscall.SIGTERM))
	case "kill":
		c.running[name].kill(s)
	case "exits":
		p := c.running[name]
		receive(s, p.exited, "the worker to exit")
		log, err := os.ReadFile(p.log)
		s.Check(err)
		fmt.Fprintf(s.Stderr(), "%s", log)
		if got := fmt.Sprint(p.cmd.ProcessState.ExitCode()); got != strings.Join(rest, " ") || bytes.Contains(log, []byte(c.tokens[name])) {
			s.Fatalf("the worker exited with %s, or logged its token", got)
		}
	case "forgets":
		s.eventually("the Session is forgotten", func() bool {
			_, err := os.Stat(filepath.Join(home, "agents", "sessions", strings.Join(rest, "")))
			return os.IsNotExist(err)
		})
	default:
		s.Fatalf("a worker cannot %s", action)
	}
}

// startWorker runs one. If it is still running when the script ends, it must drain.
func (s *script) startWorker(home, token string) *process {
	defer s.Setenv("AMUX_HOME", s.Getenv("AMUX_HOME"))
	defer s.Setenv("AMUX_JOIN_TOKEN", "")
	s.Setenv("AMUX_HOME", home)
	s.Setenv("AMUX_JOIN_TOKEN", token)
	p := s.spawn("worker", "run")
	s.onEnd(func() {
		if s.t.Failed() || p.cmd.Process.Signal(syscall.SIGTERM) != nil {
			return
		}
		state[agents](s).dismiss()
		state[scriptedModel](s).dismiss()
		if err := p.wait(); err != nil {
			s.t.Errorf("the worker in %s did not drain: %v", home, err)
		}
	})
	return p
}
