package document

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// listDepth is how many levels a list has.
const listDepth = 9

// A paragraphFormat says which list a paragraph is in, itself or through its style.
type paragraphFormat struct {
	Style setting[string] `xml:"pStyle"`
	List  setting[string] `xml:"numPr>numId"`
	Level setting[string] `xml:"numPr>ilvl"`
}

// A listLevel says how the items at one depth are labelled.
type listLevel struct {
	Start  setting[string] `xml:"start"`
	Format setting[string] `xml:"numFmt"`
	Text   setting[string] `xml:"lvlText"` // such as "%1.%2"
}

// A listKind is shared by the lists that go on with each other's count.
type listKind struct {
	ID     string      `xml:"abstractNumId,attr"`
	Levels []listLevel `xml:"lvl"`
	passed [listDepth]int
}

type list struct {
	ID       string          `xml:"numId,attr"`
	Kind     setting[string] `xml:"abstractNumId"`
	Restarts []struct {
		Level int              `xml:"ilvl,attr"`
		Start *setting[string] `xml:"startOverride"`
	} `xml:"lvlOverride"`
}

type paragraphStyle struct {
	ID     string          `xml:"styleId,attr"`
	Parent setting[string] `xml:"basedOn"`
	Format paragraphFormat `xml:"pPr"`
}

// lists number the clauses and headings of a .docx, which stores only how to count them.
type lists struct {
	kinds  map[string]*listKind
	lists  map[string]*list
	styles map[string]paragraphStyle
}

func listsOf(o office) (*lists, error) {
	var parts struct {
		Kinds  []*listKind      `xml:"abstractNum"`
		Lists  []*list          `xml:"num"`
		Styles []paragraphStyle `xml:"style"`
	}
	err := errors.Join(o.decodeShared("numbering", &parts), o.decodeShared("styles", &parts))
	l := &lists{map[string]*listKind{}, map[string]*list{}, map[string]paragraphStyle{}}
	for _, kind := range parts.Kinds {
		l.kinds[kind.ID] = kind
	}
	for _, list := range parts.Lists {
		l.lists[list.ID] = list
	}
	for _, style := range parts.Styles {
		l.styles[style.ID] = style
	}
	return l, err
}

var levelNumber = regexp.MustCompile(`%[1-9]`)

// label counts the next paragraph, and returns what is shown before it.
func (l *lists) label(f paragraphFormat) string {
	if l == nil {
		return ""
	}
	for style, n := l.styles[f.Style.Value], 0; n < listDepth; style, n = l.styles[style.Parent.Value], n+1 {
		f.List, f.Level = cmp.Or(f.List, style.Format.List), cmp.Or(f.Level, style.Format.Level)
	}
	list, depth := cmp.Or(l.lists[f.List.Value], &list{}), integer(f.Level.Value)
	kind := l.kinds[list.Kind.Value]
	if kind == nil || depth < 0 || depth >= min(len(kind.Levels), listDepth) {
		return ""
	}
	kind.passed[depth]++
	clear(kind.passed[depth+1:])
	level := kind.Levels[depth]
	for i, restart := range list.Restarts {
		if restart.Level == depth && restart.Start != nil { // only the list's first item does
			kind.passed[depth], list.Restarts[i].Start = 1+integer(restart.Start.Value)-integer(level.Start.Value), nil
		}
	}
	label := "-"
	if level.Format.Value != "bullet" {
		label = levelNumber.ReplaceAllStringFunc(level.Text.Value, func(found string) string {
			at := min(int(found[1]-'1'), depth)
			passed := cmp.Or(kind.passed[at], 1) // a level that was skipped shows its start
			return numeral(integer(kind.Levels[at].Start.Value)+passed-1, kind.Levels[at].Format.Value)
		})
	}
	if label == "" {
		return ""
	}
	return strings.Repeat("  ", depth) + label + " "
}

var romanUnits = strings.Split(",i,ii,iii,iv,v,vi,vii,viii,ix", ",")

// numeral writes n in a list's format. Any that it does not know gets digits.
func numeral(n int, format string) string {
	text := strconv.Itoa(n)
	switch {
	case format == "none":
		return ""
	case strings.HasSuffix(format, "Letter") && n >= 1 && n <= 26:
		text = string(rune('a' + n - 1))
	case strings.HasSuffix(format, "Roman") && n >= 1 && n < 40:
		text = strings.Repeat("x", n/10) + romanUnits[n%10]
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}

// integer is zero for what is not one.
func integer(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
