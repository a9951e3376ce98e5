package harness

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/html"
)

func init() {
	register("web [in TAB] start|stop|link|enters|opens|waits|clicks|sends|asks [ARG...]", 1, useWeb)
}

// A site is an amux that serves its page, and a browser of it that runs no script.
type site struct {
	*process
	links *bufio.Scanner
	root  string
	jar   http.CookieJar
	tabs  map[string]*html.Node
}

func useWeb(s *script, args []string) {
	w := state[site](s)
	tab, args := qualifier(args, "in", "main")
	switch action, first, rest := args[0], strings.Join(args[1:min(2, len(args))], ""), args[min(2, len(args)):]; action {
	case "start":
		w.start(s, args[1:])
		w.enter(s, w.nextLink(s))
		w.fetch(s, tab, w.request(s, http.MethodGet, "/", nil))
	case "stop":
		s.Check(w.stop())
	case "link":
		_, err := io.WriteString(w.stdin, "\n")
		s.Check(err)
		s.Setenv("link", w.nextLink(s))
	case "enters":
		w.enter(s, first)
	case "opens":
		w.load(s, tab, w.request(s, http.MethodGet, first, nil))
	case "waits":
		w.wait(s, tab)
	case "clicks":
		w.load(s, tab, w.click(s, tab, first, rest))
	case "sends": // as the page's script does, which waits for no answer
		r := w.click(s, tab, "Send", append(rest, "text="+first))
		r.Header.Set("Accept", "text/plain")
		w.load(s, "", r)
	case "asks":
		w.ask(s, first, rest)
	default:
		s.Fatalf("the web page cannot %s: see docs/dev/testing.md", action)
	}
}

// start runs amux with these arguments, or else amux web on a free port.
func (w *site) start(s *script, args []string) {
	if len(args) == 0 {
		args = []string{"web", "--no-open", "--listen", "127.0.0.1:0"}
	}
	p := s.spawn(args...)
	w.process, w.links = p, bufio.NewScanner(p.stdout)
	s.onEnd(func() {
		if !s.t.Failed() && w.process == p {
			state[agents](s).dismiss()
			state[scriptedModel](s).dismiss()
			if err := w.stop(); err != nil {
				s.t.Errorf("at the end of the script: %v", err)
			}
		}
	})
}

func (w *site) stop() error {
	_ = w.cmd.Process.Signal(syscall.SIGTERM) // the script may have stopped it
	return w.process.wait()
}

func (w *site) nextLink(s *script) string {
	s.Check(w.stdout.SetReadDeadline(time.Now().Add(patience)))
	if !w.links.Scan() {
		s.Fatalf("amux printed no link: %v", w.links.Err())
	}
	w.root, _, _ = strings.Cut(w.links.Text(), "/enter/")
	s.Setenv("WEB", w.root)
	s.Setenv("WEB_PORT", w.root[strings.LastIndex(w.root, ":")+1:])
	s.Setenv("WEB_LOG", w.log)
	s.Setenv("link", w.links.Text())
	return w.links.Text()
}

// enter opens a link in a browser that has no cookie yet, and sets $cookie.
func (w *site) enter(s *script, link string) {
	w.jar, _ = cookiejar.New(nil)
	r := w.request(s, http.MethodGet, strings.TrimPrefix(link, w.root), nil)
	w.load(s, "", r)
	for _, cookie := range w.jar.Cookies(r.URL) {
		s.Setenv("cookie", cookie.Value)
	}
}

func (w *site) request(s *script, method, path string, body io.Reader) *http.Request {
	r, err := http.NewRequest(method, w.root+path, body)
	s.Check(err)
	if method == http.MethodPost {
		r.Header.Set("Origin", w.root)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return r
}

// ask is: web asks METHOD PATH [HEADER=VALUE...] [body=TEXT]. An empty value leaves a header out.
func (w *site) ask(s *script, method string, args []string) {
	values := map[string]string{}
	for _, pair := range args[1:] {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = s.text(value)
	}
	r, jar := w.request(s, method, args[0], strings.NewReader(values["body"])), w.jar
	defer func() { w.jar = jar }()
	delete(values, "body")
	for name, value := range values {
		if r.Header.Set(name, value); value == "" {
			r.Header.Del(name)
		}
		switch name {
		case "Cookie":
			w.jar = nil
		case "Host":
			r.Host = value
		}
	}
	w.load(s, "", r)
}

// load prints the answer to a request, after any redirects, and leaves it in a tab.
func (w *site) load(s *script, tab string, r *http.Request) {
	s.print(w.fetch(s, tab, r))
}

func (w *site) fetch(s *script, tab string, r *http.Request) object {
	reply, err := (&http.Client{Jar: w.jar, Timeout: patience}).Do(r)
	s.Check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	s.Check(err)
	page, err := html.Parse(bytes.NewReader(body))
	s.Check(err)
	if w.tabs == nil {
		w.tabs = map[string]*html.Node{}
	}
	w.tabs[tab] = page
	headers := object{}
	for name := range reply.Header {
		headers[name] = reply.Header.Get(name)
	}
	seen := object{"status": reply.StatusCode, "path": reply.Request.URL.RequestURI(), "headers": headers, "html": string(body), "text": textOf(page)}
	for n := range page.Descendants() {
		if id := attribute(n, "id"); id == "review" || id == "log" {
			seen[id] = textOf(n)
		}
	}
	return seen
}

// wait loads the chat once every message has been answered.
func (w *site) wait(s *script, tab string) {
	for {
		seen := w.fetch(s, tab, w.request(s, http.MethodGet, "/", nil))
		chat := find(w.tabs[tab], func(n *html.Node) bool { return attribute(n, "id") == "chat" })
		if chat == nil || attribute(chat, "data-busy") == "false" {
			s.print(seen)
			return
		}
		if w.fetch(s, "", w.request(s, http.MethodGet, "/changes?wait&since="+attribute(chat, "data-version"), nil))["status"] != http.StatusOK {
			s.Fatalf("the page does not say what has changed")
		}
	}
}

// click returns the request of the first link or button with a label. Each of fields is NAME=VALUE,
// -NAME to untick a box, or files=FILE to attach one.
func (w *site) click(s *script, tab, label string, fields []string) *http.Request {
	target := find(w.tabs[tab], func(n *html.Node) bool {
		return (n.Data == "a" || n.Data == "button") && (textOf(n) == label || attribute(n, "aria-label") == label)
	})
	if target == nil {
		s.Fatalf("the page has no link or button %q: %.2000s", label, textOf(w.tabs[tab]))
	} else if target.Data == "a" {
		return w.request(s, http.MethodGet, attribute(target, "href"), nil)
	}
	form := find(w.tabs[tab], func(n *html.Node) bool {
		return n.Data == "form" && (attribute(n, "id") == attribute(target, "form") && attribute(n, "id") != "" ||
			attribute(target, "form") == "" && slices.Contains(slices.Collect(target.Ancestors()), n))
	})
	values := valuesOf(form, target)
	for _, field := range fields {
		if name, value, isSet := strings.Cut(field, "="); name == "files" {
			values.Add(name, value)
		} else if isSet {
			values.Set(name, s.text(value))
		} else {
			values.Del(strings.TrimPrefix(name, "-"))
		}
	}
	return w.submit(s, form, values)
}

func valuesOf(form, button *html.Node) url.Values {
	values := url.Values{}
	for n := range form.Descendants() {
		switch name := attribute(n, "name"); {
		case name == "" || attribute(n, "type") == "file" || n.Data == "button" && n != button:
		case n.Data == "textarea" && n.FirstChild != nil:
			values.Set(name, n.FirstChild.Data)
		default:
			values.Set(name, attribute(n, "value"))
		}
	}
	return values
}

func (w *site) submit(s *script, form *html.Node, values url.Values) *http.Request {
	for name, all := range values {
		values[name][0] = strings.ReplaceAll(all[0], "\n", "\r\n") // as a browser does
	}
	action := attribute(form, "action")
	if attribute(form, "method") != "post" {
		return w.request(s, http.MethodGet, action+"?"+values.Encode(), nil)
	} else if attribute(form, "enctype") == "" {
		return w.request(s, http.MethodPost, action, strings.NewReader(values.Encode()))
	}
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for name, all := range values {
		for _, value := range all {
			if name != "files" {
				s.Check(parts.WriteField(name, value))
				continue
			}
			part, err := parts.CreateFormFile(name, value)
			s.Check(err)
			fmt.Fprint(part, s.ReadFile(value))
		}
	}
	s.Check(parts.Close())
	r := w.request(s, http.MethodPost, action, &body)
	r.Header.Set("Content-Type", parts.FormDataContentType())
	return r
}

func find(root *html.Node, matches func(*html.Node) bool) *html.Node {
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && matches(n) {
			return n
		}
	}
	return nil
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// textOf returns the words in a node, with one space between them.
func textOf(root *html.Node) string {
	var text strings.Builder
	for n := range root.Descendants() {
		if n.Type == html.TextNode && n.Parent.Data != "style" && n.Parent.Data != "noscript" {
			text.WriteString(n.Data)
		} else if slices.Contains([]string{"td", "th", "p", "li", "dd", "button"}, n.Data) {
			text.WriteString(" ")
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
