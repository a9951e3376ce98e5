package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"amux/bridge/web/page"
	"amux/gitops/refusal"
	"amux/runtime/turn"
)

// A chatView is the chat's page, or those of its parts that have changed.
type chatView struct {
	state

	Review review
	// Earlier is the number of the message that a longer page would begin with, if earlier ones are kept.
	Earlier   int
	Forgotten bool
	MostBytes int
}

func (s *server) chat(r *request) error {
	now, _ := s.conversation.now()
	view := chatView{state: now, Review: reviewOf(r, now), MostBytes: maxFiles}
	if all := now.Messages; len(all) > 0 {
		from, err := strconv.Atoi(r.FormValue("from"))
		if err != nil {
			from = all[max(0, len(all)-page.Size)].Number
		}
		if view.Forgotten = all[0].Number > 1; from > all[0].Number {
			view.Earlier = max(all[0].Number, from-page.Size)
		}
		view.Messages = slices.DeleteFunc(all, func(m message) bool { return m.Number < from })
	}
	return r.show(r.Pick("Chat", "对话"), "chat", view)
}

// longestWait is how long changes holds a request. A tunnel or a browser may drop one that is silent for much longer.
const longestWait = 25 * time.Second

// changes gives the script what has changed since a version. It can wait for there to be something.
func (s *server) changes(r *request) error {
	since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64) // anything else is no version of this process
	now, changed := s.conversation.now()
	if since < s.conversation.first || since > now.Version {
		r.w.WriteHeader(http.StatusResetContent)
		return nil
	}
	if since == now.Version && r.Form.Has("wait") {
		select {
		case <-changed:
		case <-time.After(longestWait):
		case <-r.Context().Done():
		}
		now, _ = s.conversation.now()
	}
	now.Messages = slices.DeleteFunc(now.Messages, func(m message) bool { return m.version <= since })
	return r.showPart("changes", chatView{state: now, Review: now.outline()})
}

// post gives what a post links to: a file that the expert sent, or the results of a test or an evaluation.
func (s *server) post(r *request) error {
	now, _ := s.conversation.now()
	number, _ := strconv.Atoi(r.PathValue("message"))
	index, err := strconv.Atoi(r.PathValue("post"))
	m := now.message(number)
	if m == nil || err != nil || index < 0 || index >= len(m.Posts) {
		return r.refuse(refusal.NotFound, "That message is no longer kept. The Tests page has the stored runs.",
			"那条消息已不再保留。已保存的运行结果见“测试”页面。")
	}
	p := m.Posts[index]
	if report, ok := p.results.(turn.Report); ok {
		title := r.Pick("Evaluation of %s", "%s 的评估结果", report.Target)
		return r.show(title, "comparison", struct {
			Title   string
			Summary []string
			Pairs   page.List[turn.Pair]
		}{title, strings.Split(p.Text, "\n"), page.Of(report.Pairs, r.URL, "page")})
	} else if p.path == "" {
		return r.showResults(p.results)
	}
	file, err := os.Open(p.path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Nothing that an expert made may run as a page of this site.
	r.w.Header().Set("Content-Type", cmp.Or(p.PictureType, "application/octet-stream"))
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": p.File}))
	r.w.Header().Set("Content-Security-Policy", policy+"sandbox")
	http.ServeContent(r.w, r.Request, "", time.Time{}, file)
	return nil
}

// send takes what the owner typed, or a button's command followed by what they typed beside it.
func (s *server) send(r *request) error {
	text := strings.TrimSpace(r.PostFormValue("command") + " " + strings.ReplaceAll(r.PostFormValue("text"), "\r\n", "\n"))
	name, edits := strings.CutPrefix(text+" ", "/edit ") // which opens this page's editor
	switch name = strings.TrimSpace(name); {
	case !edits:
		return s.say(r, text)
	case r.MultipartForm != nil && len(r.MultipartForm.File) > 0:
		return r.refuse(refusal.InvalidRequest, "/edit takes no file. Send the file in a message of its own.", "/edit 不能带附件，请单独发送文件。")
	case name == "":
		return r.redirect("/library")
	}
	return r.redirect(page.Link("/edit", "name", name))
}

// keep takes the boxes of a review. It asks for the preview without the hunks that are not ticked.
func (s *server) keep(r *request) error {
	now, _ := s.conversation.now()
	count, _ := strconv.Atoi(r.PostFormValue("hunks"))
	if now.Preview != nil { // the runtime refuses the numbers of any other
		count = min(count, len(now.Preview.Hunks()))
	} else {
		count = 0
	}
	var unticked []string
	for number := 1; number <= count; number++ {
		if !r.PostForm.Has(fmt.Sprint("hunk-", number)) {
			unticked = append(unticked, strconv.Itoa(number))
		}
	}
	if len(unticked) == 0 {
		return s.say(r, "/diff")
	}
	return s.say(r, "/drop "+strings.Join(unticked, ","))
}

// quickAnswer is how long a form waits for its answer, before it leads to the chat that shows the progress.
const quickAnswer = 2 * time.Second

func (s *server) say(r *request, text string) error {
	m := turn.Message{Text: text, Written: r.began, About: turn.PreviewID(r.PostFormValue("about"))}
	shown := message{Text: text, IsCommand: strings.HasPrefix(text, "/")}
	if len(text) > maxForm {
		return r.tooLarge()
	}
	files, closeFiles, err := uploads(r)
	if err != nil {
		return err
	} else if text == "" && len(files) == 0 {
		return r.refuse(refusal.InvalidRequest, "The message is empty. Write something, or attach a file.", "消息是空的。请输入内容或添加附件。")
	}
	for _, file := range files {
		m.Files, shown.Files = append(m.Files, file), append(shown.Files, turn.FileName(file.Name))
	}
	answered, succeeded := s.conversation.send(r.Language, m, shown), make(chan bool, 1)
	go func() {
		succeeded <- (<-answered).failure() == nil
		closeFiles()
	}()
	if r.fromScript() {
		return nil
	}
	select {
	case ok := <-succeeded:
		if ok {
			return r.redirect(r.PostFormValue("back"))
		}
	case <-time.After(quickAnswer):
	}
	return r.redirect("/")
}

// uploads opens a request's files, so that they outlive it. The runtime applies its limits to each.
func uploads(r *request) (files []turn.File, closeAll func(), _ error) {
	var opened []io.Closer
	closeAll = func() {
		for _, file := range opened {
			_ = file.Close() // it was only read
		}
	}
	if r.MultipartForm == nil {
		return nil, closeAll, nil
	}
	for _, upload := range r.MultipartForm.File["files"] {
		content, err := upload.Open()
		if err != nil {
			closeAll()
			return nil, nil, err
		}
		opened = append(opened, content)
		files = append(files, turn.File{
			Name: upload.Filename, Size: upload.Size,
			Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(content), nil },
		})
	}
	return files, closeAll, nil
}
