//go:build web

package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func init() {
	register("[!] browser [in TAB] opens|reloads|sees|holds|clicks|types|presses|tabs|attaches|goes|looks|shoots|tours [ARG...]", 1, useBrowser)
}

// A Browser is a headless Chromium with a profile of its own.
type Browser struct {
	ctx context.Context

	mu sync.Mutex
	// faults are the errors of scripts, what a policy refused, and requests that failed.
	faults []string
}

// StartBrowser starts the Chromium that CHROMIUM names, or the one on PATH.
func StartBrowser(t testing.TB) (_ *Browser, stop func()) {
	program, err := exec.LookPath(strings.TrimSpace(os.Getenv("CHROMIUM")))
	if err != nil {
		program, err = exec.LookPath("chromium")
	}
	if err != nil {
		t.Fatal("these tests need Chromium: install it, or set CHROMIUM to its path")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("accept-lang", "en-US"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root, it starts no other way
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	stop = func() { cancel(); free() }
	if err := chromedp.Do(ctx); err != nil {
		stop()
		t.Fatal(err)
	}
	return &Browser{ctx: ctx}, stop
}

// A Tab is one tab of a Browser.
type Tab struct{ ctx context.Context }

// NewTab opens a tab the size of a laptop's screen.
func (b *Browser) NewTab() (Tab, error) {
	ctx, _ := chromedp.NewContext(b.ctx) // it closes with the browser
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			// A refusal, and an amux that is down, are logged as failed requests to it. Both are what some scripts are about.
			// Advice and warnings are no faults, since they change with Chromium's version and with timing.
			own := m.Source == "network" && strings.HasPrefix(m.URL, "http://127.0.0.1:")
			if !own && (m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException) {
				b.mu.Lock()
				b.faults = append(b.faults, m.String())
				b.mu.Unlock()
			}
		}
	}()
	return Tab{ctx}, Tab{ctx}.look("light", 1440, 900)
}

func (t Tab) do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

// Open loads an address, and returns once the browser has drawn it.
func (t Tab) Open(address string) error {
	return t.do(chromedp.Navigate(address), chromedp.Evaluate[chromedp.Void](drawn, chromedp.EvalAwaitPromise))
}

// Go is Open for an address that leads on by itself, as a link to amux does.
func (t Tab) Go(address string) error {
	if _, err := chromedp.Call(t.ctx, page.Navigate, page.NavigateParams{URL: address}); err != nil {
		return err
	}
	return t.Await(`document.querySelector("main")`)
}

// Await returns once a JavaScript expression is true.
func (t Tab) Await(expression string) error {
	_, err := await[bool](t, "!!("+expression+")")
	return err
}

const drawn = `new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`

func (t Tab) look(theme string, width, height int64) error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	if _, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		return err
	}
	return t.do(chromedp.EmulateViewport(width, height))
}

// await returns the first value of a JavaScript expression that is not null or false. It goes on through navigations.
func await[T any](t Tab, expression string) (value T, err error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.ctx, 10*time.Second)
		var found *T
		found, err = chromedp.Run(ctx, chromedp.Evaluate[*T](`(document.readyState === "complete" && (`+expression+`)) || null`))
		if cancel(); err == nil && found != nil {
			return *found, nil
		}
	}
	text, _ := chromedp.Run(t.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
	return value, fmt.Errorf("waited in vain for %s (%v) on %.3000s", expression, err, text) //nolint:errorlint // err may be nil
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // every string can be
	return string(quoted)
}

// Click presses the mouse on the first control with a label that can be seen and used.
func (t Tab) Click(label string) error {
	at, err := await[[2]float64](t, `(() => {
		const control = [...document.querySelectorAll("a, button, label, summary, textarea")].find((e) =>
			[e.innerText?.trim(), e.ariaLabel].includes(`+quote(label)+`) && e.checkVisibility() && !e.disabled && !e.control?.disabled);
		if (!control) return null;
		control.scrollIntoView({block: "center"});
		const box = control.getClientRects()[0], at = [box.x + box.width / 2, box.y + box.height / 2];
		return control.contains(document.elementFromPoint(...at)) && at;
	})()`)
	if err != nil {
		return err
	}
	return t.do(chromedp.MouseClickXY(at[0], at[1]))
}

// tabTo presses Tab until the control with a label has the focus.
func (t Tab) tabTo(label string) error {
	const most = 100
	for range most {
		focused, err := await[[]string](t, `!document.querySelector("button:disabled") && [document.activeElement.innerText]`)
		if err != nil || focused[0] == label {
			return err
		} else if err := t.do(chromedp.KeyEvent(kb.Tab)); err != nil {
			return err
		}
	}
	return fmt.Errorf("the keyboard does not reach %q", label)
}

// browsers is the Browser of a script, with its tabs by name.
type browsers struct {
	*Browser
	tabs map[string]Tab
}

func (s *script) tab(name string) Tab {
	b := state[browsers](s)
	if b.Browser == nil {
		var stop func()
		b.Browser, stop = StartBrowser(s.t)
		b.tabs = map[string]Tab{}
		s.onEnd(func() {
			stop()
			b.mu.Lock()
			defer b.mu.Unlock()
			for _, fault := range b.faults {
				s.t.Errorf("the browser reported: %s", fault)
			}
		})
	}
	if _, open := b.tabs[name]; !open {
		tab, err := b.NewTab()
		s.Check(err)
		b.tabs[name] = tab
	}
	_, err := chromedp.Call(b.tabs[name].ctx, page.BringToFront, cdp.Empty{})
	s.Check(err)
	return b.tabs[name]
}

func useBrowser(s *script, args []string) {
	name, args := qualifier(args, "in", "main")
	t, action, rest := s.tab(name), args[0], strings.Join(args[1:], " ")
	if s.negate && action != "sees" {
		s.Fatalf("only browser sees can follow !")
	}
	var err error
	switch action {
	case "opens":
		err = t.Go(rest)
	case "reloads":
		err = t.do(chromedp.Reload())
	case "sees":
		err = t.Await(fmt.Sprintf(`new RegExp(%s, "s").test(document.body.innerText) !== %t`, quote(rest), s.negate))
	case "holds":
		err = t.Await(rest)
	case "clicks":
		err = t.Click(rest)
	case "types":
		err = t.do(chromedp.KeyEvent(rest))
	case "presses":
		err = t.pressEnter()
	case "attaches":
		err = t.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{s.MkAbs(rest)}))
	case "tabs":
		err = t.tabTo(rest)
	case "goes":
		err = t.goes(rest)
	case "looks":
		width, _ := strconv.ParseInt(args[2], 10, 64)
		height, _ := strconv.ParseInt(args[3], 10, 64)
		err = t.look(args[1], width, height)
	case "shoots":
		err = t.shoot(rest, chromedp.CaptureScreenshot())
	case "tours":
		s.tour(t)
	default:
		s.Fatalf("a browser cannot %s: see docs/dev/testing.md", action)
	}
	s.Check(err)
}

// pressEnter sends the key with its character, as a keyboard does. KeyEvent sends that apart, so a page cannot prevent it.
func (t Tab) pressEnter() error {
	events := kb.Encode('\r')
	down, up := events[0], events[len(events)-1]
	down.Text = kb.Enter
	_, downErr := chromedp.Call(t.ctx, input.DispatchKeyEvent, *down)
	_, upErr := chromedp.Call(t.ctx, input.DispatchKeyEvent, *up)
	return errors.Join(downErr, upErr)
}

// goes takes the tab offline, online or scriptless.
func (t Tab) goes(how string) (err error) {
	if how == "scriptless" {
		_, err = chromedp.Call(t.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}
	_, err = chromedp.Call(t.ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: how == "offline", DownloadThroughput: -1, UploadThroughput: -1}},
	})
	return err
}

// shoot saves a picture in the folder that SCREENSHOTS names, if that is set.
func (t Tab) shoot(name string, take chromedp.Action[[]byte]) error {
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return nil
	}
	picture, err := chromedp.Run(t.ctx, take)
	if err != nil {
		return err
	}
	return os.WriteFile(folder+"/"+name+".png", picture, 0o666)
}
