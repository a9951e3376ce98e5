package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"amux/cmd/amux/internal/config"
	"amux/runtime/sandbox"
	"amux/skills"
	"amux/testdata/standin/model"
)

// A cost is what the model is sent.
type cost struct {
	calls, bytes int // requests, and the size of their bodies
	repeated     int // the bytes with which each request began as the one before it did
}

func (c cost) percentRepeated() float64 { return 100 * float64(c.repeated) / float64(c.bytes) }

// A meter adds up the requests that pass through it.
type meter struct {
	mu   sync.Mutex
	cost cost
	last []byte
}

func (m *meter) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		same := 0
		for same < min(len(body), len(m.last)) && body[same] == m.last[same] {
			same++
		}
		m.cost, m.last = cost{m.cost.calls + 1, m.cost.bytes + len(body), m.cost.repeated + same}, body
		m.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// take returns the cost since it was last called.
func (m *meter) take() (c cost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, m.cost, m.last = m.cost, cost{}, nil
	return c
}

// An author is a model that makes no mistake. The last word of a message names one of its requests, or else it just answers.
type author struct {
	mu            sync.Mutex
	base, receipt string
}

const locksSkill, question = "skills/locks/SKILL.md", "Is it safe to copy a mutex?"

var requestsOfAuthor = map[string]map[string]string{
	"small": {"operation": "create", "target_ref": "local/small",
		"patch": adding("profiles/small/profile.yaml") + "@@ -0,0 +1,2 @@\n+description: Reviews changes.\n+skills: [locks]\n" +
			adding("profiles/small/prompt.md") + "@@ -0,0 +1,2 @@\n+Review the change.\n+Check naming and tests.\n" +
			adding(locksSkill) + "@@ -0,0 +1,10 @@\n+---\n+name: locks\n" +
			"+description: Reviews locking. Use when a change takes or releases a lock.\n+---\n" + rules("+", 0, 6)},
	"add": {"operation": "update", "target_ref": "local/small", "reason": "It missed a lock.",
		"patch": changing(locksSkill) + "@@ -9,2 +9,3 @@\n" + rules(" ", 4, 5) + rules("+", 6, 7) + rules(" ", 5, 6)},
	"remove": {"operation": "update", "target_ref": "local/small", "reason": "It said too much.",
		"patch": changing(locksSkill) + "@@ -9,3 +9,2 @@\n" + rules(" ", 4, 5) + rules("-", 6, 7) + rules(" ", 5, 6)},
	"fork": {"operation": "fork", "target_ref": "local/reviewer", "source_ref": "builtin/reviewer"},
	"edit": {"operation": "update", "target_ref": "local/reviewer", "reason": "It missed a data race.",
		"patch": changing("profiles/reviewer/prompt.md") + "@@ -1,3 +1,4 @@\n+Look for data races first.\n" + opening()},
	"create": {"operation": "create", "target_ref": "local/dba", "reason": "Nobody reviews our migrations.",
		"patch": adding("profiles/dba/profile.yaml") + "@@ -0,0 +1 @@\n+description: Reviews migrations.\n" +
			adding("profiles/dba/prompt.md") + "@@ -0,0 +1,40 @@\n" + rules("+", 0, 40)},
	"refine": {"operation": "create", "target_ref": "local/dba",
		"patch": changing("profiles/dba/prompt.md") + "@@ -5,7 +5,7 @@\n" + rules(" ", 4, 7) +
			rules("-", 7, 8) + strings.Replace(rules("+", 7, 8), "table", "index", 1) + rules(" ", 8, 11)},
}

func changing(path string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n", path)
}

func adding(path string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n", path)
}

// opening returns the first three lines of builtin/reviewer's prompt, as the context of a hunk.
func opening() string {
	lines := strings.SplitAfter(string(skills.BuiltinPack()["profiles/reviewer/prompt.md"].Data), "\n")
	return " " + strings.Join(lines[:3], " ")
}

func rules(sign string, from, to int) string {
	var lines strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&lines, "%sRule %d: ask how large the table is before it is locked.\n", sign, n)
	}
	return lines.String()
}

func (a *author) move(r model.Request) model.Move {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, message := range r.Messages {
		var result struct {
			Base    string `json:"base_revision"`
			Receipt string `json:"preview_receipt"`
		}
		_ = json.Unmarshal([]byte(message.Content), &result) // only a tool's result is JSON
		a.base, a.receipt = cmp.Or(result.Base, a.base), cmp.Or(result.Receipt, a.receipt)
	}
	words := strings.Fields(r.Prompt()) // amux's notes come first
	job, results := words[len(words)-1], r.Results()
	request, reads := requestsOfAuthor[job], 1
	if job == "refine" {
		reads = 0
	}
	switch {
	case request == nil:
		return model.Text("No: the copy guards nothing.")
	case len(results) < reads:
		return model.Call("local_expert_read", only(request, "operation", "target_ref", "source_ref"))
	case len(results) > reads:
		return model.Text("The turn went on after " + results[len(results)-1])
	}
	arguments := only(request, "operation", "target_ref", "source_ref", "reason", "patch")
	arguments["mode"], arguments["base_revision"], arguments["reply"] = "preview", a.base, "Here it is."
	if job == "refine" {
		arguments["amends"] = a.receipt
	}
	return model.Call("local_expert_change", arguments)
}

func only(all map[string]string, keys ...string) map[string]string {
	some := map[string]string{}
	for _, key := range keys {
		if all[key] != "" {
			some[key] = all[key]
		}
	}
	return some
}

// meteredChat starts a chat on the built-in agent and an author. say sends a message, and fails
// unless the answer has an event of the wanted type.
func meteredChat(t testing.TB, m *meter) (say func(from, text, want string)) {
	llm := model.Start((&author{}).move)
	t.Cleanup(llm.Close)
	target, _ := url.Parse(strings.TrimSuffix(llm.URL, "/v1"))
	front := httptest.NewServer(m.before(httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(front.Close)

	home := t.TempDir()
	entry := fmt.Appendf(nil, "agents: {builtin: {base_url: %q, models: [small]}}\n", front.URL+"/v1")
	if err := os.WriteFile(config.Path(home), entry, 0o600); err != nil {
		t.Fatal(err)
	}
	chat := exec.CommandContext(context.WithoutCancel(t.Context()), "amux", "chat", "--json")
	chat.Dir, chat.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "AMUX_HOME=" + home}
	in, inErr := chat.StdinPipe()
	out, outErr := chat.StdoutPipe()
	if err := errors.Join(inErr, outErr, chat.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), chat.Wait()); err != nil {
			t.Error(err)
		}
	})
	messages, events := json.NewEncoder(in), json.NewDecoder(out)
	return func(from, text, want string) {
		t.Helper()
		err := messages.Encode(map[string]string{"from": from, "text": text})
		seen := map[string]string{}
		for done := false; err == nil && !done; {
			var event struct{ Type, Text string }
			err = events.Decode(&event)
			seen[event.Type], done = event.Text, event.Type == "done"
		}
		if _, found := seen[want]; err != nil || !found {
			t.Fatalf("%.40q led to no %s, but to %q and %v", text, want, seen, err)
		}
	}
}

// modelCosts measures each job in a new Session, except that a refinement follows its preview.
func modelCosts(t testing.TB) map[string]cost {
	m, costs := &meter{}, map[string]cost{}
	say := meteredChat(t, m)
	change := func(job string) {
		say("owner", job, "preview")
		say("owner", "publish", "published")
	}
	measure := func(name, expert string, job func()) {
		say("owner", "/use "+expert, "done")
		say("owner", "/new", "done")
		m.take()
		job()
		costs[name] = m.take()
	}
	change("small")
	change("fork")
	measure("line", "local/small", func() { change("add") })
	measure("question", "local/small", func() { say("member", question, "reply") })
	measure("reviewer", "builtin/assistant", func() { change("edit") })
	measure("create", "builtin/assistant", func() { say("owner", "create", "preview") })
	change("refine")
	costs["refine"] = m.take()
	measure("session", "local/small", func() {
		for range 5 {
			for _, job := range []string{"remove", "add"} {
				change(job)
				say("owner", question, "reply")
			}
		}
	})
	return costs
}

// fullSessionCost measures 30 messages of 20 KB, which are more than a history holds.
func fullSessionCost(t testing.TB) cost {
	m := &meter{}
	say := meteredChat(t, m)
	for n := range 30 {
		say("owner", strings.Repeat(fmt.Sprintf("Line %4d of a log.\n", n), 1000)+question, "reply")
	}
	return m.take()
}

func TestModelCostStaysWithinItsBudget(t *testing.T) {
	t.Parallel()
	costs := modelCosts(t)
	for job, most := range map[string]cost{
		"line": {calls: 2, bytes: 22_000}, "question": {calls: 1, bytes: 4000}, "refine": {calls: 1, bytes: 22_000},
	} {
		if got := costs[job]; got.calls != most.calls || got.bytes > most.bytes {
			t.Errorf("%s costs %+v, and its budget is %+v", job, got, most)
		}
	}
	if got := costs["session"].percentRepeated(); got < 85 {
		t.Errorf("a Session repeats only %.0f%% of its bytes", got)
	}
}

// BenchmarkModelCost reports what each job costs in model calls and bytes, and how much of that a service can cache.
func BenchmarkModelCost(b *testing.B) {
	for b.Loop() {
		costs := modelCosts(b)
		costs["full"] = fullSessionCost(b)
		for job, c := range costs {
			b.ReportMetric(float64(c.calls), job+"-calls")
			b.ReportMetric(float64(c.bytes), job+"-sent-B")
			b.ReportMetric(c.percentRepeated(), job+"-repeated-%")
		}
	}
}

// BenchmarkSandbox reports what confining a command adds to starting it. It is in this package
// because the supervisor is the running program started again, so that program's size counts.
func BenchmarkSandbox(b *testing.B) {
	box, private := sandbox.Sandbox{Home: b.TempDir()}, b.TempDir()
	env, err := sandbox.Environment(private, false)
	if err != nil {
		b.Fatal(err)
	}
	job := sandbox.Job{Command: sandbox.Command{Args: []string{"sh", "-c", "true"}, Dir: private, Env: env, Write: []string{private}}}
	job.Guard = sandbox.Guard{Folders: []string{private}, HideSecrets: true} // a member's, which costs the most
	var plain time.Duration
	for b.Loop() {
		if got, err := box.Run(b.Context(), job); err != nil || got.ExitCode != 0 {
			b.Fatal(got, err)
		}
		start := time.Now()
		if _, err := exec.Command(job.Args[0], job.Args[1:]...).CombinedOutput(); err != nil {
			b.Fatal(err)
		}
		plain += time.Since(start)
	}
	b.ReportMetric((b.Elapsed()-2*plain).Seconds()*1000/float64(b.N), "added-ms/op")
}
