package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// longHistory returns a fast-import stream of experts with a Skill each, and of edits that go round them as amux commits those.
func longHistory(experts, commits int, prompt string) string {
	var stream strings.Builder
	add := func(path, text string) { fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(text), text) }
	for n := range commits {
		name, operation := fmt.Sprint("e", n%experts), "edit"
		if n < experts {
			operation = "create"
		}
		message := fmt.Sprintf("local/%s: %s\n\nAmux-Operation: %[2]s\nAmux-Expert: local/%[1]s\n", name, operation)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter amux <amux@localhost> %d +0000\ndata %d\n%s", 1700000000+n, len(message), message)
		if n == 0 {
			stream.WriteString("from refs/heads/main^0\n")
		}
		if n < experts {
			add("profiles/"+name+"/profile.yaml", "description: An expert.\nskills: ["+name+"]\n")
			add("skills/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: Helps.\n---\n"+rules("", 1, 80))
		}
		add("profiles/"+name+"/prompt.md", prompt+fmt.Sprintf("Round %d.\n", n))
	}
	return stream.String()
}

// A webPage is amux web on a large library, with a client that it has let in.
type webPage struct {
	b      *testing.B
	home   string
	root   string
	client *http.Client
	// start is the time that amux took to start and to read the history, which it does once.
	start time.Duration
}

func (p webPage) check(err error) {
	p.b.Helper()
	if err != nil {
		p.b.Fatal(err)
	}
}

func (p webPage) amux(args ...string) *exec.Cmd {
	cmd := exec.Command("amux", args...)
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "AMUX_HOME=" + p.home}, os.Stderr
	return cmd
}

// startWebPage gives each expert a stored test and some use today.
func startWebPage(b *testing.B, experts, commits int, prompt string) webPage {
	p := webPage{b: b, home: b.TempDir()}
	p.check(p.amux("list").Run())
	git := exec.Command("git", "--git-dir", filepath.Join(p.home, "managed-agent-packs", "local", "origin.git"), "fast-import", "--quiet")
	git.Stdin = strings.NewReader(longHistory(experts, commits, prompt))
	p.check(git.Run())
	store, err := state.Open(b.Context(), p.home)
	p.check(err)
	for n := range experts {
		expert := skills.Name(fmt.Sprint("e", n)).Local()
		result := state.TestResult{ID: fmt.Sprint(n), Expert: expert, Time: time.Now(), PassRate: new(1.0), Complete: true}
		p.check(store.TestResults().Add(b.Context(), result, turn.TestReport{Target: expert}))
		store.Usage().Add(state.Use{Version: turn.Version{Expert: expert}}, state.Counts{Turns: 1}, []skills.Name{expert.Name}, p.check)
	}
	p.check(store.Close())

	web := p.amux("web", "--no-open", "--listen", "127.0.0.1:0")
	out, err := web.StdoutPipe()
	p.check(err)
	began := time.Now()
	p.check(web.Start())
	b.Cleanup(func() { _ = web.Process.Signal(os.Interrupt); _ = web.Wait() })
	link, err := bufio.NewReader(out).ReadString('\n')
	p.check(err)
	jar, _ := cookiejar.New(nil)
	p.root, _, _ = strings.Cut(link, "/enter/")
	p.client = &http.Client{Jar: jar}
	p.get(strings.TrimPrefix(strings.TrimSpace(link), p.root))
	p.get("/library/local/e0/history") // these two wait for the history
	p.get("/library/upstream")
	p.start = time.Since(began)
	return p
}

func (p webPage) get(path string) { p.read(p.client.Get(p.root + path)) }

// previewPrompt leaves a preview waiting that gives the first expert this prompt.
func (p webPage) previewPrompt(opened, typed string) {
	form := url.Values{"file": {"profiles/e0/prompt.md"}, "opened": {base64.StdEncoding.EncodeToString([]byte(opened))}, "typed": {typed}}
	r, err := http.NewRequest(http.MethodPost, p.root+"/edit/local/e0", strings.NewReader(form.Encode()))
	p.check(err)
	r.Header = http.Header{"Origin": {p.root}, "Content-Type": {"application/x-www-form-urlencoded"}}
	p.read(p.client.Do(r))
}

func (p webPage) read(reply *http.Response, err error) {
	p.check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if p.check(err); reply.StatusCode != http.StatusOK {
		p.b.Fatalf("%s: %s\n%s", reply.Request.URL, reply.Status, body)
	}
}

// BenchmarkPages times each page of two running amuxes, of 100 and of 1,000 experts. They take turns, so that other
// work on the machine slows both alike. Each round asks about another expert.
func BenchmarkPages(b *testing.B) {
	const commitsEach = 10
	sizes, sites := []int{100, 1000}, []webPage{}
	for _, experts := range sizes {
		p := startWebPage(b, experts, commitsEach*experts, rules("", 1, 80))
		prompt := rules("", 1, 80) + fmt.Sprintf("Round %d.\n", (commitsEach-1)*experts)
		p.previewPrompt(prompt, prompt+"One more.\n")
		sites = append(sites, p)
	}
	report := func(b *testing.B, size int, what string, took time.Duration) {
		b.ReportMetric(0, "ns/op") // which leaves that out
		b.ReportMetric(float64(took.Microseconds())/1000, fmt.Sprint(what, "-ms-of-", sizes[size]))
	}
	b.Run("start", func(b *testing.B) {
		for size, p := range sites {
			report(b, size, "once", p.start)
		}
	})
	for _, path := range []string{
		"/", "/library", "/library/skills", "/library/search?q=round+7.", "/library/upstream",
		"/library/local/N", "/library/local/N/history", "/library/local/N/history/5", "/library/local/N?at=5",
		"/library/skills/N", "/library/skills/N/history", "/edit/local/N",
		"/tests", "/tests/local/N", "/team", "/team/conversations", "/team/usage",
	} {
		b.Run(strings.ReplaceAll(path, "/", ":"), func(b *testing.B) {
			var took [2][]time.Duration
			next := func() {
				for size, p := range sites {
					p.b = b
					began := time.Now()
					p.get(strings.Replace(path, "N", fmt.Sprint("e", (len(took[size])+1)*37%sizes[size]), 1))
					took[size] = append(took[size], time.Since(began))
				}
			}
			for next(); b.Loop(); {
				next()
			}
			var sums [2]time.Duration
			for size, all := range took {
				for _, one := range all[1:] {
					sums[size] += one
				}
				report(b, size, "first", all[0])
				report(b, size, "median", slices.Sorted(slices.Values(all[1:]))[b.N/2])
			}
			b.ReportMetric(float64(sums[1])/float64(sums[0]), "ratio-of-means")
		})
	}
}
