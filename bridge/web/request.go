package web

import (
	"errors"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/language"

	"amux/bridge"
	"amux/bridge/web/page"
	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// The most bytes in the body of a request. A message's files may take more.
const (
	maxForm  = 8 << 20
	maxFiles = turn.MaxFiles * turn.MaxFileBytes
)

// A request is one that the gate has let in, so it is the owner's.
type request struct {
	*http.Request
	bridge.Language

	server *server
	w      http.ResponseWriter
	// owner is the authority to read with, for as long as the request lasts.
	owner turn.Caller
	began time.Time
}

// handle reads a request's form, and answers an error in words.
func (s *server) handle(answer func(*request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		r := &request{raw, languageOf(raw, s.Language), s, w, s.conversation.caller(raw.Context()), time.Now()}
		err := r.readForm()
		if raw.MultipartForm != nil {
			defer raw.MultipartForm.RemoveAll()
		}
		if err == nil && raw.Method == http.MethodPost && !s.gate.browserOf(raw).sent(raw.PostFormValue("key")) {
			err = r.refuse(refusal.NotAuthorized, "That did not come from the page that was let in, so nothing was done. Open a new link.",
				"这个请求并非来自已获准的页面，因此没有执行。请打开一个新链接。")
		}
		if err == nil {
			err = answer(r)
		}
		if err != nil && raw.Context().Err() == nil {
			r.fail(err)
		}
	}
}

func (r *request) readForm() error {
	limit, parse := int64(maxForm), r.ParseForm
	if r.URL.Path == "/send" && strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		const inMemory = 1 << 20
		limit, parse = maxForm+maxFiles, func() error { return r.ParseMultipartForm(inMemory) }
	}
	err := error(&http.MaxBytesError{Limit: limit})
	if r.Body = http.MaxBytesReader(r.w, r.Body, limit); r.ContentLength <= limit {
		err = parse()
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, multipart.ErrMessageTooLarge) {
		return r.tooLarge()
	} else if err != nil {
		return r.refuse(refusal.InvalidRequest, "The form could not be read (%v). Send it again.", "无法读取表单（%v），请重新发送。", err)
	}
	return nil
}

func (r *request) refuse(code refusal.Code, english, chinese string, args ...any) error {
	return refusal.New(code, "%s", r.Pick(english, chinese, args...))
}

func (r *request) tooLarge() error {
	return r.refuse(refusal.TooLarge,
		"That is too large, so nothing was sent. A message may have 8 MiB of text, and 10 files of 20 MiB each.",
		"内容太大，没有发送。每条消息最多 8 MiB 文字和 10 个文件，每个文件不超过 20 MiB。")
}

func noPage(r *request) error {
	return r.refuse(refusal.NotFound, "There is no such page.", "没有这个页面。")
}

// fromScript reports whether the page's script sent the request, and so wants no page in answer.
func (r *request) fromScript() bool { return r.Header.Get("Accept") == "text/plain" }

func statusOf(err error) int {
	switch refusal.From(err).Code {
	case refusal.NotFound:
		return http.StatusNotFound
	case refusal.NotAuthorized:
		return http.StatusForbidden
	case refusal.TooLarge:
		return http.StatusRequestEntityTooLarge
	case refusal.Failed:
		return http.StatusInternalServerError
	default:
		return http.StatusBadRequest
	}
}

func (r *request) fail(err error) {
	if statusOf(err) == http.StatusInternalServerError {
		r.server.Log.Error().Err(err).Str("page", r.Pattern).Msg("could not answer the browser")
	}
	if r.fromScript() {
		http.Error(r.w, r.Explain(err), statusOf(err))
		return
	}
	r.showWithStatus(statusOf(err), r.Pick("That did not work", "未能完成"), "failure", r.Explain(err))
}

// show answers with a whole page, whose body is the named template. It returns nil, to end a handler with.
func (r *request) show(title, name string, data any) error {
	r.showWithStatus(http.StatusOK, title, name, data)
	return nil
}

var sections = map[string]string{"": "/", "posts": "/", "library": "/library", "edit": "/library", "tests": "/tests", "team": "/team"}

func (r *request) showWithStatus(status int, title, name string, data any) {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	open, _, _ := r.server.Services.Suggestions.Open(r.Context(), r.owner) // their own page reports an error
	body, err := page.Whole(r.Language, page.Frame{
		Title: title, Section: sections[first], Here: r.URL.RequestURI(),
		Waiting: r.server.conversation.hasPreview(), Suggestions: len(open),
	}, name, data)
	writeHTML(r.w, status, body, err)
}

// showPart answers with one template, for the script to put in its place.
func (r *request) showPart(name string, data any) error {
	body, err := page.Part(r.Language, name, data)
	writeHTML(r.w, http.StatusOK, body, err)
	return nil
}

// writeHTML sends a page, unless drawing it failed.
func writeHTML(w http.ResponseWriter, status int, body []byte, err error) {
	if err != nil {
		http.Error(w, "amux could not draw this page. Please report this bug: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the browser has gone
}

// redirect sends the browser to a path of this site. Anything else leads to the chat.
func (r *request) redirect(path string) error {
	if _, err := url.ParseRequestURI(path); err != nil || path[0] != '/' || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		path = "/"
	}
	http.Redirect(r.w, r.Request, path, http.StatusSeeOther)
	return nil
}

// preferences are what a browser remembers of how its owner likes the pages, with the values that each may have.
var preferences = map[string][2]string{"language": {"en", "zh"}, "diff": {"unified", "side-by-side"}}

func prefer(r *request) error {
	const year = 365 * 24 * 60 * 60
	for name, values := range preferences {
		if value := r.PostFormValue(name); value == values[0] || value == values[1] {
			http.SetCookie(r.w, &http.Cookie{Name: "amux-" + name, Value: value, Path: "/", MaxAge: year, SameSite: http.SameSiteLaxMode})
		}
	}
	return r.redirect(r.PostFormValue("back"))
}

func preference(r *http.Request, name string) string {
	if cookie, err := r.Cookie("amux-" + name); err == nil {
		return cookie.Value
	}
	return ""
}

// A layout is how the owner likes a diff, and the page to come back to when they change that.
type layout struct {
	SideBySide bool
	Here       string
}

func (r *request) layout(here string) layout {
	return layout{preference(r.Request, "diff") == "side-by-side", here}
}

// languageOf returns the language that the owner chose, or else the first that their browser asks for and amux speaks.
func languageOf(r *http.Request, usual bridge.Language) bridge.Language {
	asked := preference(r, "language")
	if asked == "" {
		asked = r.Header.Get("Accept-Language")
	}
	tags, _, _ := language.ParseAcceptLanguage(asked) // a malformed list asks for none
	for _, tag := range tags {
		switch base, _ := tag.Base(); base.String() {
		case "en":
			return bridge.English
		case "zh":
			return bridge.Chinese
		}
	}
	return usual
}
