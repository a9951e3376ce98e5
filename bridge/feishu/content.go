package feishu

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"amux/bridge/bot"
)

// A content is what a message says.
type content struct {
	text     string // what was typed, with placeholders for its mentions
	shown    string // the words of a card, a vote or the like
	files    []file
	pictures []string // their keys
	unread   []error
}

func (c content) isEmpty() bool {
	return c.text == "" && c.shown == "" && len(c.files)+len(c.pictures)+len(c.unread) == 0
}

func (c *content) addPicture(key string) {
	if key == "" {
		c.unread = append(c.unread, bot.NewUserError("pictures that Feishu gave no key for", "飞书未提供标识的图片"))
	} else if !slices.Contains(c.pictures, key) {
		c.pictures = append(c.pictures, key)
	}
}

// addRecording adds a voice message or a video, which scripts can read and models cannot.
func (c *content) addRecording(f file, transcript string) {
	f.recording = true
	c.addFile(f)
	if transcript == "" {
		c.unread = append(c.unread, bot.NoTranscript(f.Name))
	} else {
		c.shown = "Feishu's transcript of " + f.Name + ": " + transcript
	}
}

type file struct {
	Key       string `json:"file_key"`
	Name      string `json:"file_name"`
	IsFolder  bool   `json:"is_folder"`
	recording bool
}

func (c *content) addFile(f file) {
	if f.IsFolder {
		c.unread = append(c.unread, bot.NewUserError("the folder %q (send its files, or an archive)",
			"文件夹 %q（请发送其中的文件或压缩包）", f.Name))
	} else if f.Key != "" && !slices.ContainsFunc(c.files, func(other file) bool { return other.Key == f.Key }) {
		c.files = append(c.files, f)
	}
}

func unreadType(kind string) error {
	return bot.NewUserError("a message of the type %.40q", "类型为 %.40q 的消息", kind)
}

// parseContent decodes the content of a message of this kind. It is empty only with an error.
func parseContent(kind, encoded string) (c content, err error) {
	var body struct {
		file
		Text       string
		Image      string `json:"image_key"`
		Transcript string `json:"speech_to_text"`
	}
	err = json.Unmarshal([]byte(encoded), &body)
	switch kind {
	case "text":
		c.text = body.Text
	case "post":
		c, err = readRichText([]byte(encoded))
	case "file", "folder":
		c.addFile(file{Key: body.Key, Name: body.Name, IsFolder: kind == "folder"})
	case "image":
		c.addPicture(body.Image)
	case "audio":
		c.addRecording(file{Key: body.Key, Name: "voice.opus"}, body.Transcript)
	case "media", "video":
		c.addRecording(file{Key: body.Key, Name: cmp.Or(body.Name, "video.mp4")}, "")
	case cardType:
		if c.shown, err = c.cardWords(gjson.Parse(encoded)), nil; c.isEmpty() {
			c.unread = []error{unreadType(kind)}
		}
	case "location", "vote", "todo", "calendar", "general_calendar", "share_calendar_event", "video_chat", "hongbao", "system":
		// Their few fields have plain names, so a model reads them as they are.
		c.shown = "(" + kind + ") " + encoded
	case "":
	default: // a sticker, say, or a bundle, whose content is a fixed phrase
		return content{unread: []error{unreadType(kind)}}, nil
	}
	if err != nil || c.isEmpty() {
		return content{}, bot.ErrUnreadable
	}
	return c, nil
}

// A richText is what Feishu calls a "post" message: rows of spans.
type richText struct {
	Title   string
	Content [][]span
	V2      [][]span `json:"content_v2"`
	Files   []file   // those that are sent with a caption, or several at once
}

type span struct {
	Tag, Text, Href, Language string
	User                      string `json:"user_id"`
	Emoji                     string `json:"emoji_type"`
	Image                     string `json:"image_key"`
	File                      string `json:"file_key"`
	Name                      string `json:"file_name"`
	Style                     []string
}

// readRichText decodes rich text, which may be wrapped in an object keyed by locale.
func readRichText(encoded []byte) (c content, err error) {
	var p richText
	err = json.Unmarshal(encoded, &p)
	values := gjson.GetBytes(encoded, "@values").Array()
	if at := slices.IndexFunc(values, gjson.Result.IsObject); at >= 0 && p.Content == nil && p.V2 == nil {
		err = json.Unmarshal([]byte(values[at].Raw), &p)
	}
	if len(p.V2) > 0 {
		p.Content = p.V2
	}
	var text strings.Builder
	text.WriteString(p.Title)
	for _, row := range p.Content {
		text.WriteByte('\n')
		for _, s := range row {
			switch s.Tag {
			case "img":
				c.addPicture(s.Image)
			case "media":
				c.addRecording(file{Key: s.File, Name: cmp.Or(s.Name, "video.mp4")}, "")
			case "file":
				c.addFile(file{Key: s.File, Name: s.Name})
			case "md":
				for _, found := range markdownPicture.FindAllStringSubmatch(s.Text, -1) {
					c.addPicture(found[1])
				}
			}
			text.WriteString(s.markdown())
		}
	}
	for _, f := range p.Files {
		c.addFile(f)
	}
	c.text = strings.TrimSpace(text.String())
	return c, err
}

// In a Markdown span, mentions and pictures are written inline instead of as separate spans.
var (
	markdownMention = regexp.MustCompile(`<at\s+user_id\s*=\s*"(?:@_)?([^"]*)"\s*>.*?</at>`)
	markdownPicture = regexp.MustCompile(`!\[[^\]]*\]\((img_[\w-]*)`)
)

// markdown renders a span. It keeps code and struck-out text marked, so that neither reads as a confirmation.
func (s span) markdown() string {
	switch {
	case s.Tag == "at":
		return "@_" + strings.TrimPrefix(s.User, "@_")
	case s.Tag == "md":
		parts := strings.Split(s.Text, "```")
		for outsideCode := 0; outsideCode < len(parts); outsideCode += 2 {
			parts[outsideCode] = markdownMention.ReplaceAllString(parts[outsideCode], "@_$1")
		}
		return strings.Join(parts, "```")
	case s.Tag == "a" && s.Href != s.Text:
		return "[" + s.Text + "](" + s.Href + ")"
	case s.Tag == "code_block":
		return "```" + strings.ToLower(s.Language) + "\n" + strings.TrimSuffix(s.Text, "\n") + "\n```"
	case s.Tag == "hr":
		return "---"
	case s.Tag == "emotion":
		return "[" + s.Emoji + "]"
	case slices.Contains(s.Style, "lineThrough"):
		return "(struck out: " + s.Text + ")"
	default:
		return s.Text
	}
}
