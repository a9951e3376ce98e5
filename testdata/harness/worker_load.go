package harness

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/testdata/standin/network"
)

// A Fleet is a hub and its workers for a benchmark, each a real amux. The hub
// is an amux chat --json, and every agent a stand-in process.
type Fleet struct {
	b       *testing.B
	dir     string
	network *network.Network
	agents  agents
	hub     *exec.Cmd
	input   *json.Encoder
	events  *json.Decoder
}

// NewFleet returns once all the workers are online. The chat runs on chatOn.
func NewFleet(b *testing.B, workers int, chatOn string) *Fleet {
	f := &Fleet{b: b, dir: b.TempDir(), network: network.New(b), agents: agents{prompts: make(chan *turn, 1)}}
	// The test binary could play amux, but its memory would count the tests too.
	if out, err := exec.Command("go", "build", "-o", f.dir, "amux/cmd/amux").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	standIn := f.listenForAgents()
	f.configure("hub", standIn, "cluster.listen="+f.network.Hub, "cluster.advertise="+f.network.Address, fmt.Sprint("max_tasks=", 4*max(1, workers)))
	f.hub = f.amux("hub", "chat", "--json", "--worker", chatOn)
	stdin, err := f.hub.StdinPipe()
	f.check(err)
	stdout, err := f.hub.StdoutPipe()
	f.check(err)
	f.input, f.events = json.NewEncoder(stdin), json.NewDecoder(bufio.NewReader(stdout))
	f.start(f.hub)

	for i := range workers {
		name := fmt.Sprint("w", i)
		f.configure(name, standIn)
		worker := f.amux(name, "worker", "run")
		worker.Env = append(worker.Env, "AMUX_JOIN_TOKEN="+f.output("worker", "add", name))
		f.start(worker)
	}
	for deadline := time.Now().Add(patience); strings.Contains(f.output("worker", "list"), "offline"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatal("not every worker came online")
		}
	}
	b.Cleanup(f.agents.dismiss)
	return f
}

func (f *Fleet) check(err error) {
	if f.b.Helper(); err != nil {
		f.b.Fatal(err)
	}
}

// listenForAgents returns the stand-in's entry for config.yaml.
func (f *Fleet) listenForAgents() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	f.b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			f.agents.start(conn)
		}
	}()
	return fmt.Sprintf("agents.standin={command: [%s, %q], permission: read-only}", relayCommand, listener.Addr())
}

func (f *Fleet) configure(home string, settings ...string) {
	f.check(os.Mkdir(filepath.Join(f.dir, home), 0o700))
	f.check(configure(filepath.Join(f.dir, home), settings...))
}

func (f *Fleet) amux(home string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(f.dir, "amux"), args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "AMUX_HOME=" + filepath.Join(f.dir, home)}
	return cmd
}

func (f *Fleet) output(args ...string) string {
	out, err := f.amux("hub", args...).Output()
	f.check(err)
	return string(out)
}

func (f *Fleet) start(cmd *exec.Cmd) {
	f.check(cmd.Start())
	f.b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // a benchmark is about what came before
	})
}

// turn has play take one of the chat's turns, and returns once the chat has the reply.
func (f *Fleet) turn(chat string, play func(*turn)) {
	f.answer(object{"chat": chat, "text": "Go on."}, play)
}

// answer is turn, for any line of input.
func (f *Fleet) answer(line object, play func(*turn)) {
	f.check(f.input.Encode(line))
	select {
	case t := <-f.agents.prompts:
		play(t)
		t.reply("Done.")
	case <-time.After(patience):
		f.b.Fatal("no prompt reached an agent")
	}
	for e := (event{}); e["type"] != "done"; {
		if f.check(f.events.Decode(&e)); e["type"] == "error" {
			f.b.Fatal(e)
		}
	}
}

// Turn runs one turn of a chat, which the agent answers at once.
func (f *Fleet) Turn(chat string) { f.turn(chat, func(*turn) {}) }

// CutEvery cuts every connection again and again. stop says how many that made.
func (f *Fleet) CutEvery(interval time.Duration) (stop func() int) {
	ctx, cancel := context.WithCancel(f.b.Context())
	var cutting sync.WaitGroup
	cuts := 0
	cutting.Go(func() {
		for tick := time.Tick(interval); ; cuts += f.network.Cut() {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() int {
		cancel()
		cutting.Wait()
		return cuts
	}
}

var taskLabel = regexp.MustCompile(`task-\d+`)

// RunTasks has the chat's agent run n Tasks on any worker, so many at once. It
// fails unless each started exactly one process, and came back with its own answer.
func (f *Fleet) RunTasks(n, atOnce int) {
	echo := rule{answer: func(t *turn) { t.reply(taskLabel.FindString(t.seen["prompt"].(string))) }}
	processes := func() int {
		f.agents.mu.Lock()
		defer f.agents.mu.Unlock()
		return len(f.agents.started)
	}
	f.turn("main", func(caller *turn) {
		f.agents.add(echo)
		before := processes()
		var running errgroup.Group
		running.SetLimit(atOnce)
		for i := range n {
			running.Go(func() error { return runTask(caller.tools, fmt.Sprint("task-", i)) })
		}
		f.check(running.Wait())
		if started := processes() - before; started != n {
			f.b.Fatalf("%d Tasks started %d processes", n, started)
		}
		f.agents.mu.Lock()
		defer f.agents.mu.Unlock()
		f.agents.rules = nil
	})
}

func runTask(tools tools, label string) error {
	result, err := tools.call("task_run", object{"profile_ref": "builtin/reviewer", "prompt": label, "worker": "any"})
	for err == nil && result["status"] == "running" {
		result, err = tools.call("task_wait", object{"task_id": result["task_id"]})
	}
	if err == nil && (result["status"] != "succeeded" || result["output"] != label) {
		return fmt.Errorf("%s gave %v", label, result)
	}
	return err
}

// HubMB is the hub's resident memory.
func (f *Fleet) HubMB() float64 {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(f.hub.Process.Pid)).Output()
	f.check(err)
	kb, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	f.check(err)
	return kb * 1024 / 1e6
}
