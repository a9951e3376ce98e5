package feishu

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"amux/bridge/bot"
)

// A content is what a message says.
type content struct {
	text     string // with placeholders for its mentions
	file     file
	pictures []string // their keys
	leftOut  bool     // it has a video, or a picture without a key
}

func (c content) isEmpty() bool {
	return c.text == "" && c.file.Key == "" && len(c.pictures) == 0 && !c.leftOut
}

func (c *content) addPicture(key string) {
	if key == "" {
		c.leftOut = true
	} else if !slices.Contains(c.pictures, key) {
		c.pictures = append(c.pictures, key)
	}
}

type file struct {
	Key  string `json:"file_key"`
	Name string `json:"file_name"`
}

// parseContent decodes the content of a message of this kind.
func parseContent(kind, encoded string) (c content, err error) {
	switch kind {
	case "text":
		var body struct{ Text string }
		err = json.Unmarshal([]byte(encoded), &body)
		c.text = body.Text
	case "post":
		c, err = readRichText([]byte(encoded))
	case "file":
		err = json.Unmarshal([]byte(encoded), &c.file)
	case "image":
		var picture span
		err = json.Unmarshal([]byte(encoded), &picture)
		c.addPicture(picture.Image)
	case "":
	default:
		return c, bot.NewUserError("Sorry, amux cannot read a message of this type (%s). Please send text or a picture, or attach a text file.",
			"抱歉，amux 无法读取这种类型（%s）的消息。请发送文字、图片或文本文件。", kind)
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
}

type span struct {
	Tag, Text, Href, Language string
	User                      string `json:"user_id"`
	Emoji                     string `json:"emoji_type"`
	Image                     string `json:"image_key"`
	Style                     []string
}

// readRichText decodes rich text, which may be wrapped in an object keyed by locale.
func readRichText(encoded []byte) (c content, err error) {
	var p richText
	err = json.Unmarshal(encoded, &p)
	var wrapped map[string]richText
	if p.Content == nil && p.V2 == nil && json.Unmarshal(encoded, &wrapped) == nil && len(wrapped) > 0 {
		p = wrapped[slices.Max(slices.Collect(maps.Keys(wrapped)))]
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
				c.leftOut = true
			case "md":
				for _, found := range markdownPicture.FindAllStringSubmatch(s.Text, -1) {
					c.addPicture(found[1])
				}
			}
			text.WriteString(s.markdown())
		}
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
