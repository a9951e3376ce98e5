package feishu

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The limits of a card.
const (
	maxElements = 200
	maxTables   = 4
)

// A View is a message as a reader finds it.
type View struct {
	Title   string
	Text    string // all of it, with Markdown's entities resolved
	Code    string // what is in its code blocks
	Buttons []Button
	File    File
	// Mentions says that it notifies someone, or would if Feishu read tags in code.
	Mentions bool

	elements, tables, images int
}

// A Button is one that calls back.
type Button struct {
	Label string
	Value object
}

type element struct {
	Tag, Content      string
	Text              *element
	Elements, Columns []element
	Behaviors         []struct{ Value object }
}

type content struct {
	Text    string
	FileKey string `json:"file_key"`
	Image   string `json:"image_key"`
	Schema  string
	Config  struct {
		UpdateMulti bool `json:"update_multi"`
	}
	Header struct{ Title element }
	Body   element
}

var mention = regexp.MustCompile(`(?i)<at[\s>]|@_all`)

// View renders one of the bot's messages.
func (s *Server) View(m Message) View {
	s.mu.Lock()
	defer s.mu.Unlock()
	var c content
	_ = json.Unmarshal([]byte(m.Content), &c) // it was checked when it was sent
	return s.render(c)
}

func (s *Server) render(c content) View {
	v := View{Title: c.Header.Title.Content, Text: c.Text, File: s.files[c.FileKey+c.Image], Mentions: mention.MatchString(c.Text)}
	v.add(c.Body)
	return v
}

func (v *View) add(e element) {
	v.elements++
	v.Mentions = v.Mentions || mention.MatchString(e.Content)
	switch {
	case e.Tag == "button":
		v.Buttons = append(v.Buttons, Button{e.Text.Content, e.Behaviors[0].Value})
	case e.Tag == "markdown":
		v.addMarkdown([]byte(e.Content))
	case e.Text != nil:
		v.add(*e.Text)
	case e.Content != "":
		v.Text += e.Content + "\n"
	}
	for _, child := range append(e.Elements, e.Columns...) {
		v.add(child)
	}
}

var markdown = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()

func (v *View) addMarkdown(source []byte) {
	v.Text += string(util.ResolveNumericReferences(source)) + "\n"
	var code strings.Builder
	_ = ast.Walk(markdown.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := node.Kind(); {
		case !entering:
		case kind == ast.KindFencedCodeBlock:
			code.Write(node.Lines().Value(source))
		case kind == tables.KindTable:
			v.tables++
		case kind == ast.KindImage:
			v.images++
		}
		return ast.WalkContinue, nil
	})
	v.Code += code.String()
}

// check refuses a message as Feishu would. Size is that of its request.
func (s *Server) check(kind, encoded string, size int64) *Fault {
	var c content
	if err := json.Unmarshal([]byte(encoded), &c); err != nil {
		return invalid("content is not JSON")
	}
	refuse := func(why string) *Fault {
		return &Fault{Code: 230099, Message: "Failed to create card content, ErrCode: " + why}
	}
	switch v := s.render(c); {
	case size > maxText, kind == "interactive" && size > maxCard:
		return &Fault{Code: 230025, Message: "The length of the message content reaches its limit."}
	case kind == "text" && c.Text != "", kind == "file" && v.File.Name != "", kind == "image" && c.Image != "" && v.File.Data != nil:
		return nil
	case kind != "interactive":
		return invalid("an empty message, or an unknown msg_type")
	case c.Schema != "2.0" || !c.Config.UpdateMulti:
		return refuse("200621; not a 2.0 card")
	case v.elements > maxElements || v.tables > maxTables:
		return refuse("11310; too many tables or elements")
	case v.images > 0:
		return refuse("200570; invalid image key")
	}
	return nil
}
