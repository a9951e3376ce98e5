package terminal

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"amux/bridge"
	"amux/runtime/turn"
)

// A window is a session on a pseudo-terminal.
type window struct {
	*session
	tty    *os.File
	before *term.State
	output chan string
	unread string
}

func openWindow(t *testing.T, o Options) *window {
	master, tty, err := pty.Open()
	check(t, err)
	check(t, pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 40}))
	w := &window{tty: tty, output: make(chan string, 1<<16)}
	w.before = w.state()
	var reader sync.WaitGroup
	reader.Go(func() {
		for buffer := make([]byte, 1<<16); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			w.output <- string(buffer[:n])
		}
	})
	t.Cleanup(func() {
		_ = tty.Close()
		reader.Wait()
		_ = master.Close()
	})
	o.In, o.Out = tty, tty
	w.session = start(t, o, master, master)
	return w
}

func openConsole(t *testing.T, o Options) *window {
	t.Setenv("TERM", "xterm")
	w := openWindow(t, o)
	w.await(pasteModeOn)
	return w
}

func (w *window) state() *term.State {
	state, _ := term.GetState(int(w.tty.Fd()))
	return state
}

// await returns what was written up to the next occurrence of text.
func (w *window) await(text string) string {
	w.t.Helper()
	for deadline := time.After(patience); ; {
		if before, after, found := strings.Cut(w.unread, text); found {
			w.unread = after
			return before
		}
		select {
		case more := <-w.output:
			w.unread += more
		case <-deadline:
			w.t.Fatalf("no %q in %q", text, w.unread)
		}
	}
}

func TestEveryWayOutRestoresTheTerminal(t *testing.T) {
	for _, keys := range []string{"\x04", "/quit\r", " /exit \r", "、quit\r", ""} {
		w := openConsole(t, Options{})
		w.send("a turn that never ends\r")
		w.expect("a turn that never ends")
		w.send(keys)
		var want error
		if keys == "" {
			w.cancel()
			want = context.Canceled
		}
		equal(t, receive(t, w.result), want)
		w.await(pasteModeOff)
		equal(t, *w.state(), *w.before)
	}
}

func TestWhatIsTypedAheadKeepsItsDate(t *testing.T) {
	w := openConsole(t, Options{})
	w.send("change it\r")
	c := w.expect("change it")
	w.send("publish\r")
	entered := w.expect("publish")
	w.send("确认发布")
	w.await("确认发布")
	shown := c.show(t, preview("+x\n"))
	w.send("\r")
	equal(t, entered.Written.Before(shown), true)
	equal(t, w.expect("确认发布").Written.Before(shown), true)
	w.send("publish\r")
	equal(t, w.expect("publish").Written.After(shown), true)
}

func TestAPasteThatIsNotBracketed(t *testing.T) {
	w := openConsole(t, Options{})
	w.send("change it\r")
	c := w.expect("change it")
	w.send("Add:\r\n\tbe brief\rpublish\r")
	w.await("publish")
	shown := c.show(t, preview("+x\n"))
	w.send("\r")
	equal(t, w.expect("Add:\n\tbe brief\npublish").Written.Before(shown), true)
}

func TestAPasteMayHoldColourCodesAndPageBreaks(t *testing.T) {
	keys := new(keyDecoder).decodeBurst([]byte("\x1b[31mFAIL\x1b[0m\r\fnext\r"))
	equal(t, len(keys), 1)
	equal(t, keys[0], key{keyText, "\x1b[31mFAIL\x1b[0m\n\fnext\n"})
}

func TestABurstIsReadPastOneBuffer(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	defer r.Close()
	defer w.Close()
	pasted := strings.Repeat("一行\r", 1000)
	_, err = w.WriteString(pasted)
	check(t, err)
	in, err := openInput(t.Context(), r)
	check(t, err)
	defer in.close()
	burst, _, err := in.readBurst()
	check(t, err)
	keys := new(keyDecoder).decodeBurst(burst)
	equal(t, len(keys), 1)
	equal(t, keys[0], key{keyText, strings.Repeat("一行\n", 1000)})
}

func TestWhatIsTypedAheadOnADumbTerminalKeepsAnEarlierDate(t *testing.T) {
	t.Setenv("TERM", "dumb")
	w := openWindow(t, Options{})
	w.send("change it\n")
	c := w.expect("change it")
	w.send("publish\n")
	probe, err := openInput(t.Context(), w.tty)
	check(t, err)
	defer probe.close()
	_, err = probe.await(nil)
	check(t, err)
	shown := c.show(t, preview("+x\n"))
	c.end()
	equal(t, w.expect("publish").Written.Before(shown), true)
	equal(t, strings.Contains(w.await("Say publish."), "\x1b"), false)
}

func TestCtrlC(t *testing.T) {
	w := openConsole(t, Options{})
	w.send("\x03")
	w.await("To leave, press Ctrl-D")
	w.send("never mind\x03go\r\x03")
	w.expect("go")
	w.expect("/stop")
}

func TestTabPasteAndHistory(t *testing.T) {
	o := Options{HistoryFile: filepath.Join(t.TempDir(), "history")}
	pasted := "one\n" + strings.Repeat("中", 5000)
	w := openConsole(t, o)
	w.send("/s\t")
	w.await("/status  /stop")
	w.send("a\t\r" + pasteStart + pasted + "\r" + pasteEnd + "\r\x04")
	w.expect("/status ")
	w.expect(pasted)
	check(t, receive(t, w.result))

	w = openConsole(t, o)
	w.send("\x1b[A\x1b[A\x1b[A\x1b[B\r")
	w.expect(pasted)
}

func TestTabCompletesAnExpert(t *testing.T) {
	w := openConsole(t, Options{})
	w.send("/use r\t\r")
	w.expect("/use reviewer ").end()
	w.send("/use 审\t") // the two names differ only in the last byte
	w.await("审校  审核")
	w.send("\r")
	w.expect("/use 审")
}

func TestAReplyStreamsBehindItsBar(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	w := openConsole(t, Options{})
	w.send("hi\r")
	c := w.expect("hi")
	c.show(t, bridge.Event{Post: turn.Activity(""), Text: "Reading\n\x1b"})
	w.await("Reading <U+001B>")
	const first, rest = "Hello\x1b", "[2J,                   Published.\nBye"
	c.show(t, bridge.Event{Post: turn.Chunk(""), Text: first})
	w.await("│ Hello<U+001B>")
	c.show(t, bridge.Event{Post: turn.Chunk(""), Text: rest})
	w.await("│ Published.\r\n")
	c.show(t, bridge.Event{Post: turn.Reply(""), Text: first + rest + " now"})
	equal(t, strings.Contains(w.await("│ Bye now\r\n"), "Hello"), false)
	c.show(t, preview("@@ -0,0 +1 @@\n+x\n"))
	w.await("@@\r\n+x\r\n")
}

func TestADiffIsColouredOnATerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	w := openConsole(t, Options{})
	w.send("hi\r")
	w.expect("hi").show(t, preview("@@ -0,0 +1 @@\n+x\n"))
	w.await("\x1b[32m+x\x1b[0m")
}

func TestTheLineFollowsTheWindow(t *testing.T) {
	w := openConsole(t, Options{})
	w.send("一二三四五六")
	w.await("一二三四五六")
	check(t, pty.Setsize(w.tty, &pty.Winsize{Rows: 24, Cols: 10}))
	check(t, syscall.Kill(os.Getpid(), syscall.SIGWINCH))
	w.await("一二三\r\n")
}

func TestTheEditorHasTheTerminalToItself(t *testing.T) {
	setEditor(t, `sh -c 'echo ready; read -r line; echo "$line" >"$0"'`)
	w := openConsole(t, Options{})
	w.send("/edit\r")
	c := w.expect("/edit")
	path, edited := filepath.Join(t.TempDir(), "prompt.md"), make(chan error, 1)
	go func() { edited <- c.chat.Edit(t.Context(), []string{path}) }()
	w.await("ready")
	equal(t, *w.state(), *w.before)
	w.send("for the editor\r")
	check(t, receive(t, edited))
	written, err := os.ReadFile(path)
	check(t, err)
	equal(t, string(written), "for the editor\n")

	w.send("/pu\t\r")
	w.expect("/publish ")
}

func TestANoticeFitsTheWindow(t *testing.T) {
	w := openConsole(t, Options{})
	w.send("hi\r")
	w.expect("hi").show(t, bridge.Event{Text: "The agent could not resume the earlier conversation."})
	w.await("resume the\r\n  earlier conversation.\r\n")
}
