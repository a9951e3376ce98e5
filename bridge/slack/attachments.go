package slack

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"amux/bridge/bot"
	"amux/runtime/turn"
)

const (
	// fetchRetry is how long a turn waits for what its message quotes or attaches, while Slack is throttling that.
	fetchRetry = 30 * time.Second
	// transcriptWait is how long it waits for Slack to finish a transcript.
	transcriptWait = 15 * time.Second
)

// A file is one that someone has attached to a message.
type file struct {
	ID, Name, Title, Mimetype string
	Mode                      string
	Size                      int64
	Access                    string `json:"file_access"`
	External                  bool   `json:"is_external"`
	URL                       string `json:"url_private"`
	DownloadURL               string `json:"url_private_download"`
	Captions                  string `json:"vtt"`
	Transcription             struct {
		Status  string
		Preview struct {
			Content string
			HasMore bool `json:"has_more"`
		}
	}
}

func (f file) name() string    { return cmp.Or(f.Name, f.Title, f.ID, "file") }
func (f file) address() string { return cmp.Or(f.URL, f.DownloadURL) }

func (f file) isRecording() bool {
	return strings.HasPrefix(f.Mimetype, "audio/") || strings.HasPrefix(f.Mimetype, "video/")
}

// isGone reports whether the file was deleted, or is older than the workspace's plan keeps.
func (f file) isGone() bool { return f.Mode == "tombstone" || f.Mode == "hidden_by_limit" }

// attach adds a file of a message to c, yet to be fetched.
func (p *platform) attach(ctx context.Context, c *bot.Content, f file) {
	f, err := p.complete(ctx, f)
	switch {
	case f.isGone():
		c.Unread = append(c.Unread, bot.NewUserError("the file %q, which Slack no longer has", "文件 %q（Slack 已不再保存）", f.name()))
		return
	case f.External:
		c.Beside = append(c.Beside, link(f.name(), f.address()))
		c.Unread = append(c.Unread, bot.NewUserError("the file %q, which is kept outside Slack", "文件 %q（保存在 Slack 之外）", f.name()))
		return
	case f.address() == "":
		c.Unread = append(c.Unread, bot.NewUserError("the file %q (%v)", "文件 %q（%v）", f.name(),
			cmp.Or(err, errors.New("Slack does not let the app read it"))))
		return
	}
	c.Files = append(c.Files, p.api.download(f))
	said := f.Transcription.Preview
	if said.Content != "" {
		c.Beside = append(c.Beside, "Slack's transcript of "+f.name()+": "+said.Content)
	}
	switch {
	case f.Captions != "" && (said.HasMore || said.Content == ""):
		c.Files = append(c.Files, p.api.download(file{Name: f.name() + ".vtt", URL: f.Captions}))
	case said.HasMore:
		c.Unread = append(c.Unread, bot.NewUserError("the rest of the transcript of %q", "%q 的其余转写文字", f.name()))
	case said.Content == "" && f.isRecording():
		c.Unread = append(c.Unread, bot.NoTranscript(f.name()))
	}
}

// complete asks for what a message does not say of a file. In a channel that is shared with another
// organization it has only the file's id, and a clip's transcript comes after its message.
func (p *platform) complete(ctx context.Context, f file) (file, error) {
	const transcribing = "processing"
	isStub := f.Access == "check_file_info" || f.address() == ""
	if f.ID == "" || f.isGone() || !isStub && f.Transcription.Status != transcribing {
		return f, nil
	}
	_, err := backoff.Retry(ctx, func() (nothing struct{}, _ error) {
		var answer struct{ File file }
		if err := p.api.get(ctx, "files.info", url.Values{"file": {f.ID}}, &answer); err != nil || answer.File.address() == "" {
			return nothing, backoff.Permanent(err)
		}
		if f = answer.File; f.Transcription.Status == transcribing {
			return nothing, errors.New("Slack has not finished its transcript")
		}
		return nothing, nil
	}, backoff.WithMaxElapsedTime(transcriptWait))
	return f, err
}

var (
	webPage   = regexp.MustCompile(`^\s*(?i:<!doctype html|<html)`)
	errSignIn = errors.New("Slack sent its sign-in page instead; the app needs the scope files:read, and then to be reinstalled")
)

// download returns a file that is read from Slack as it arrives. The SDK sends the token to no host but Slack's and base_url's.
func (c *client) download(f file) turn.File {
	return turn.File{Name: f.name(), Size: f.Size, Recording: f.isRecording(), Open: func(ctx context.Context) (io.ReadCloser, error) {
		var body *fileBody
		err := c.call(ctx, fetchRetry, func() error {
			from, to := io.Pipe()
			go func() { _ = to.CloseWithError(c.web.GetFileContext(ctx, f.address(), to)) }()
			buffered := bufio.NewReader(from)
			const enoughToTell = 512
			head, err := buffered.Peek(enoughToTell)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			body = &fileBody{Closer: from, rest: buffered, isPage: webPage.Match(head), missing: f.Size}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return body, nil
	}}
}

// A fileBody ends with errSignIn if it turns out to be a web page of another size than the file.
// Slack sends that page with no error, and a file may be a web page itself, whatever its name.
type fileBody struct {
	io.Closer
	rest    io.Reader
	isPage  bool
	missing int64
}

func (b *fileBody) Read(p []byte) (int, error) {
	n, err := b.rest.Read(p)
	if b.missing -= int64(n); errors.Is(err, io.EOF) && b.isPage && b.missing != 0 {
		err = errSignIn
	}
	return n, err
}
