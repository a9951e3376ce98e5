package main

import (
	"cmp"
	"encoding/json"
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

// A cost is what the model is sent and writes for one message of the owner.
type cost struct {
	calls, bytes int // requests, and the size of their bodies
	preview      int // the bytes of local_expert_change's arguments and result
}

// An author is a model that follows amux-skill without a mistake, and counts what that costs.
type author struct {
	mu            sync.Mutex
	costs         map[string]*cost // by the owner's message
	size          int              // of the request that is being answered
	base, receipt string
}

var requestsOfAuthor = map[string]map[string]string{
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
	words := strings.Fields(r.Prompt()) // amux's notes come first
	job, results := words[len(words)-1], r.Results()
	request, c := requestsOfAuthor[job], cmp.Or(a.costs[job], &cost{})
	a.costs[job], c.calls, c.bytes = c, c.calls+1, c.bytes+a.size

	var last struct {
		Base    string `json:"base_revision"`
		Receipt string `json:"preview_receipt"`
	}
	if len(results) > 0 {
		_ = json.Unmarshal([]byte(results[len(results)-1]), &last) // a Skill is not JSON
	}
	a.base = cmp.Or(last.Base, a.base)
	switch {
	case last.Receipt != "":
		a.receipt, c.preview = last.Receipt, c.preview+len(results[len(results)-1])
		return model.Text("Here it is.")
	case c.preview > 0:
		return model.Text("Refused: " + results[len(results)-1])
	case job != "refine" && len(results) == 0:
		return model.Call("load_skill", `{"name":"amux-skill"}`)
	case job != "refine" && len(results) == 1:
		return model.Call("local_expert_read", only(request, "operation", "target_ref", "source_ref"))
	}
	arguments := only(request, "operation", "target_ref", "source_ref", "reason", "patch")
	arguments["mode"], arguments["base_revision"] = "preview", a.base
	if job == "refine" {
		arguments["amends"] = a.receipt
	}
	move := model.Call("local_expert_change", arguments)
	c.preview = len(move.Calls[0].Arguments)
	return move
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

// authoringCosts has the built-in agent edit a fork of builtin/reviewer, create an expert and change
// one word of that preview. The edit and the create each begin a Session.
func authoringCosts(t testing.TB) map[string]*cost {
	a := &author{costs: map[string]*cost{}}
	llm := model.Start(a.move)
	defer llm.Close()
	target, _ := url.Parse(strings.TrimSuffix(llm.URL, "/v1"))
	proxy := httputil.NewSingleHostReverseProxy(target)
	meter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a.mu.Lock()
		a.size = len(body)
		a.mu.Unlock()
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		proxy.ServeHTTP(w, r)
	}))
	defer meter.Close()

	home := t.TempDir()
	if err := os.WriteFile(config.Path(home), fmt.Appendf(nil, "agents: {builtin: {base_url: %q, models: [small]}}\n", meter.URL+"/v1"), 0o600); err != nil {
		t.Fatal(err)
	}
	chat := exec.CommandContext(t.Context(), "amux", "chat")
	chat.Dir, chat.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "AMUX_HOME=" + home}
	chat.Stdin = strings.NewReader("fork\n/publish\n/new\nedit\n/new\ncreate\nrefine\n")
	if out, err := chat.CombinedOutput(); err != nil || strings.Count(string(out), "Here it is.") != len(requestsOfAuthor) {
		t.Fatalf("amux chat ended with %v:\n%s", err, out)
	}
	return a.costs
}

func TestAuthoringStaysWithinItsBudget(t *testing.T) {
	t.Parallel()
	costs := authoringCosts(t)
	if edit := costs["edit"]; edit.calls > 4 || edit.bytes > 75_000 {
		t.Errorf("a one-line edit costs %+v", *edit)
	}
	if refine := costs["refine"]; refine.calls > 2 || refine.preview >= 2000 {
		t.Errorf("a one-word refinement costs %+v", *refine)
	}
}

// BenchmarkAuthoringCost reports what a change costs in model calls and bytes, up to its preview.
func BenchmarkAuthoringCost(b *testing.B) {
	for b.Loop() {
		costs := authoringCosts(b)
		for _, job := range []string{"edit", "create", "refine"} {
			b.ReportMetric(float64(costs[job].calls), job+"-calls")
			b.ReportMetric(float64(costs[job].bytes), job+"-sent-B")
			b.ReportMetric(float64(costs[job].preview), job+"-preview-B")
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
