// Package demo fills a throw-away home with samples, and serves its web page. The real amux does all of it,
// with a stand-in on loopback in place of a model.
package demo

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	_ "modernc.org/sqlite" // for the usage of earlier days

	"amux/testdata/standin/model"
)

//go:embed samples.txtar
var samples []byte

const config = `agents:
  builtin:
    base_url: %q
    models: [sample]
    prices: {sample: {input: 3, cached: 0.3, output: 15}}
member_experts: all
share_conversations: true
`

// A Demo is a home of samples, with the amux that serves its page.
type Demo struct {
	Home string

	ctx       context.Context
	amux, dir string
	env       []string
	model     *model.Server
	web       *exec.Cmd
	preview   atomic.Pointer[map[string]string] // the arguments that the model calls with
	err       error                             // the first; no step runs after it
}

// Start builds the home in dir, and returns once a tested preview waits on its page. The caller must Close the Demo.
func Start(ctx context.Context, amux, dir string, env []string) (*Demo, error) {
	d := &Demo{Home: filepath.Join(dir, "home"), ctx: ctx, amux: amux, dir: dir}
	d.env = slices.Concat(env, []string{"AMUX_HOME=" + d.Home, "LC_ALL=C"})
	d.model = model.Start(func(r model.Request) model.Move {
		return answer(r, func() map[string]string { return *d.preview.Load() })
	})
	d.write(filepath.Join(d.Home, "config.yaml"), fmt.Appendf(nil, config, d.model.URL))
	d.run("git", "init", "-q", "work")

	d.lay("upstream/before/", "upstream")
	d.run(amux, "import", "upstream", "--yes")
	d.lay("upstream/after/", "upstream")
	for step, expert := range []string{"dba", "support", "dba", "dba"} {
		d.write(filepath.Join(dir, "step.patch"), []byte(d.patch(step+1, expert)))
		d.chat("owner", "main", "/apply "+expert+" step.patch", "/publish")
		if expert == "dba" {
			d.chat("owner", "main", "/test dba")
		}
	}
	d.chat("member", "backend", "/use dba", "Hello.", "Is this safe? ALTER TABLE orders ALTER total SET NOT NULL;", "/vote up",
		"Is this safe? ALTER TABLE events ALTER id TYPE bigint;", "/suggest Sample suggestion: say roughly how long a rewrite of a large table takes.")
	d.chat("member", "service", "/use support", "你好。", "客户昨天签收的，还能退款吗？")
	d.addEarlierDays()

	base := d.run("git", "--git-dir", filepath.Join(d.Home, "managed-agent-packs", "local", "origin.git"), "rev-parse", "main")
	d.preview.Store(&map[string]string{
		"mode": "preview", "operation": "update", "target_ref": "local/dba", "base_revision": strings.TrimSpace(base),
		"patch": d.patch(5, "dba"), "reason": "Shorter answers, with the worst problem first.",
		"reply": "Here is a shorter version. *This is a sample: the demo has no model.*",
	})
	d.serve(request, "/test")
	if d.err != nil {
		d.Close()
		return nil, d.err
	}
	return d, nil
}

// Close ends the page and the stand-in.
func (d *Demo) Close() {
	if d.web != nil {
		_ = d.web.Process.Signal(os.Interrupt) // Ctrl-C may have reached it already
		_ = d.web.Wait()
	}
	d.model.Close()
}

// ok records err, and reports whether all has gone well so far.
func (d *Demo) ok(err error) bool {
	if d.err == nil {
		d.err = err
	}
	return d.err == nil
}

func (d *Demo) write(path string, data []byte) {
	if d.ok(os.MkdirAll(filepath.Dir(path), 0o700)) {
		d.ok(os.WriteFile(path, data, 0o600))
	}
}

// lay writes the samples under a prefix into a folder.
func (d *Demo) lay(prefix, folder string) {
	for _, file := range txtar.Parse(samples).Files {
		if name, found := strings.CutPrefix(file.Name, prefix); found {
			d.write(filepath.Join(d.dir, folder, name), file.Data)
		}
	}
}

// patch returns what one step changes in the files of those before it.
func (d *Demo) patch(step int, expert string) string {
	before := strings.TrimSpace(d.run("git", "-C", "work", "write-tree"))
	d.lay(strconv.Itoa(step)+"/"+expert+"/", "work")
	d.run("git", "-C", "work", "add", "--force", ".")
	return d.run("git", "-C", "work", "diff-index", "--patch", "--cached", before)
}

func (d *Demo) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.dir, d.env, os.Stderr
	return cmd
}

func (d *Demo) run(program string, args ...string) string {
	if !d.ok(d.ctx.Err()) {
		return ""
	}
	out, err := d.command(program, args...).Output()
	if err != nil {
		d.ok(fmt.Errorf("%s %s: %w", program, args, err))
	}
	return string(out)
}

// chat sends each message once the one before has been answered.
func (d *Demo) chat(from, chat string, messages ...string) {
	cmd := d.command(d.amux, "chat", "--json")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if !d.ok(errors.Join(d.ctx.Err(), inErr, outErr)) || !d.ok(cmd.Start()) {
		return
	}
	events := json.NewDecoder(out)
	for _, text := range messages {
		d.ok(json.NewEncoder(in).Encode(map[string]string{"from": from, "chat": chat, "text": text}))
		for e := (struct{ Type, Text string }{}); e.Type != "done" && d.ok(events.Decode(&e)); {
			if e.Type == "error" {
				d.ok(fmt.Errorf("%s: %s", text, e.Text))
			}
		}
	}
	d.ok(errors.Join(in.Close(), cmd.Wait()))
}

// addEarlierDays makes up a month of usage from today's, since amux counts only the day that it is.
func (d *Demo) addEarlierDays() {
	db, err := sql.Open("sqlite", filepath.Join(d.Home, "state.db"))
	if !d.ok(err) {
		return
	}
	defer db.Close()
	for ago := 1; ago < 30 && d.err == nil; ago++ {
		day, times := time.Now().AddDate(0, 0, -ago), 2+ago*7%5+(30-ago)/6
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			times = 1
		}
		_, err := db.ExecContext(d.ctx, `
			INSERT OR IGNORE INTO usage SELECT ?1, person, expert, revision, agent, model, 'sample', turns * ?2, 0,
				input_tokens * ?2, cached_tokens * ?2, output_tokens * ?2, reported * ?2, 0, 0, 0, 1
			FROM usage WHERE counted_by != 'sample' AND turns > 0`, day.Format(time.DateOnly), times)
		d.ok(err)
	}
}

// serve starts the page, and sends it messages as a browser would.
func (d *Demo) serve(messages ...string) {
	cmd := d.command(d.amux, "web", "--no-open", "--listen", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	if !d.ok(err) || !d.ok(cmd.Start()) {
		return
	}
	d.web = cmd
	link, err := bufio.NewReader(out).ReadString('\n')
	d.ok(err)
	jar, _ := cookiejar.New(nil)
	root, _, _ := strings.Cut(link, "/enter/")
	ask := func(method, address string, form url.Values) (body []byte) {
		r, err := http.NewRequestWithContext(d.ctx, method, address, strings.NewReader(form.Encode()))
		if !d.ok(err) {
			return nil
		}
		r.Header = http.Header{"Origin": {root}, "Content-Type": {"application/x-www-form-urlencoded"}}
		reply, err := (&http.Client{Jar: jar}).Do(r)
		if d.ok(err) {
			defer reply.Body.Close()
			body, err = io.ReadAll(reply.Body)
			d.ok(err)
		}
		return body
	}
	ask(http.MethodGet, strings.TrimSpace(link), nil)
	about := ""
	for _, text := range messages {
		page := ask(http.MethodPost, root+"/send", url.Values{"text": {text}, "about": {about}})
		for ; bytes.Contains(page, []byte(`data-busy="true"`)); page = ask(http.MethodGet, root, nil) {
			time.Sleep(100 * time.Millisecond)
		}
		if found := aboutField.FindSubmatch(page); found != nil {
			about = string(found[1])
		} else {
			d.ok(errors.New("no preview waits on the page"))
		}
	}
}

var aboutField = regexp.MustCompile(`name="about" value="([^"]+)"`)
