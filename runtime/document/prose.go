package document

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
)

// A prose turns the parts of an Office file into text: a line for each paragraph or row of a table, with a tab
// after each cell. Word, PowerPoint and Excel use the same names for these, each in its own namespace.
type prose struct {
	office
	lists *lists            // of a .docx
	links map[string]string // of the current part, by id

	format runFormat // of the current run
	alt    string    // describes the current drawing
	// anchored is what the current paragraph holds besides its sentences, which it would otherwise break up.
	anchored string

	hasWords, hasPictures, tracked bool
	err                            error // why a part was not read to its end
}

// part returns the words of one part, as far as it can be read.
func (p *prose) part(name string) (words string) {
	links, err := p.targets(name, "hyperlink")
	p.links, p.tracked = links, false
	err = errors.Join(err, p.parse(name, func(d *xml.Decoder) (err error) {
		if words, err = p.inside(d, false); errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}))
	if words, p.anchored = words+p.anchored, ""; p.tracked {
		words += "\n(This has tracked changes, and is given as if they were accepted.)\n"
	}
	if err != nil {
		p.err, words = err, words+"\n(The rest of this could not be read.)\n"
	}
	return words
}

// beside returns the words of the parts that are shown with one, each under its kind.
func (p *prose) beside(part string) (words string) {
	others, err := p.related(part, "header", "footer", "footnotes", "endnotes", "comments", "notesSlide", "drawing", "chart", "diagramData")
	p.err = cmp.Or(err, p.err)
	for _, other := range others {
		more := p.part(other.Target)
		if other.kind() == "drawing" { // that of a sheet, which holds its charts
			more += p.beside(other.Target)
		}
		if more = strings.TrimSpace(more); more != "" {
			words += "\n(" + other.kind() + ")\n" + more + "\n"
		}
	}
	return words
}

// inside reads to the end of the current element. Its own characters count only if it is literal.
func (p *prose) inside(d *xml.Decoder, literal bool) (string, error) {
	var text strings.Builder
	for text.Len() <= maxWords {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.StartElement:
			var words string
			words, err = p.element(d, token)
			text.WriteString(words)
		case xml.CharData:
			if literal {
				text.Write(token)
			}
		case xml.EndElement:
			return text.String(), nil
		}
		if err != nil {
			return text.String(), err
		}
	}
	return text.String(), nil
}

// element reads the element that has just started.
func (p *prose) element(d *xml.Decoder, start xml.StartElement) (string, error) {
	name, attrs := start.Name.Local, attributes(start.Attr)
	switch name {
	case "del", "moveFrom":
		p.tracked = true
		return "", d.Skip()
	case "Fallback", "rPh": // said twice, or how to pronounce it
		return "", d.Skip()
	case "pPr":
		var format paragraphFormat
		err := d.DecodeElement(&format, &start)
		return p.lists.label(format), err
	case "rPr":
		return "", d.DecodeElement(&p.format, &start)
	case "checkBox":
		var box struct {
			Default *setting[string] `xml:"default"`
			Checked *setting[string] `xml:"checked"`
		}
		err := d.DecodeElement(&box, &start)
		return map[bool]string{false: "☐", true: "☒"}[isOn(cmp.Or(box.Checked, box.Default))], err
	case "t", "v", "text": // a run of text, a value in a chart, or a comment on a slide
		words, err := p.inside(d, true)
		p.hasWords = p.hasWords || strings.TrimSpace(words) != ""
		return words + map[string]string{"v": "\t", "text": "\n"}[name], err
	case "r":
		p.format = runFormat{}
		words, err := p.inside(d, false)
		p.anchorLink(p.format.Link.Attributes)
		words, p.format = p.format.mark(words), runFormat{}
		return words, err
	case "p":
		outer := p.anchored
		p.anchored = ""
		words, err := p.inside(d, false)
		words, p.anchored = words+p.anchored+"\n", outer
		return words, err
	case "fld":
		if attrs.get("type") == "slidenum" {
			return "", d.Skip()
		}
	}
	words, err := p.inside(d, false)
	return p.shape(name, attrs, words), err
}

// signs are the elements that stand for a character.
var signs = map[string]string{"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

// brackets go around the parts of an equation, and around a reading above a word.
var brackets = map[string][2]string{
	"num": {"(", ")/"}, "den": {"(", ")"}, "sup": {"^(", ")"}, "sub": {"_(", ")"}, "rad": {"√(", ")"}, "d": {"(", ")"}, "rt": {"(", ")"},
}

// spanned stands in a cell's words for each further column that it covers. XML cannot hold it.
const spanned = "\v"

var cellText = strings.NewReplacer(spanned, "", "\n", " ", "\t", " | ")

// shape returns what an element shows, given the words inside it.
func (p *prose) shape(name string, attrs attributes, words string) string {
	switch name {
	case "tc":
		return strings.TrimSpace(cellText.Replace(words)) + strings.Repeat("\t", 1+strings.Count(words, spanned))
	case "gridSpan":
		return strings.Repeat(spanned, min(max(integer(attrs.get("val"))-1, 0), 63)) // Word's limit
	case "tr", "tx", "cat", "val", "xVal", "yVal": // a row of a table or of a chart's data
		return strings.TrimRight(words, "\t") + "\n"
	case "ins", "moveTo":
		p.tracked = true
	case "sld":
		if show := attrs.get("show"); !isOn(&setting[string]{show}) {
			return "(hidden)\n" + words
		}
	case "sym":
		return "(" + attrs.get("font") + " " + attrs.get("char") + ")"
	case "footnoteReference", "endnoteReference", "commentReference":
		p.anchored += " [^" + name[:1] + attrs.get("id") + "]"
	case "footnote", "endnote", "comment":
		if words = strings.TrimSpace(words); words != "" {
			label := cmp.Or(attrs.get("ref"), "[^"+name[:1]+attrs.get("id")+"]") // a cell, or else as above
			return strings.TrimSpace(label+" "+attrs.get("author")) + ": " + words + "\n"
		}
	case "hyperlink":
		p.anchorLink(attrs)
	case "txbxContent":
		p.anchored += "\n(text box) " + strings.TrimSpace(words)
		return ""
	case "docPr", "cNvPr":
		p.alt = cmp.Or(attrs.get("descr"), p.alt)
	case "blip", "imagedata":
		p.anchored += " " + strings.TrimSpace(unreadPicture+" "+p.alt)
		p.alt, p.hasPictures = "", true
	case "altChunk", "OLEObject", "oleObj":
		p.anchored += " (an embedded file, not read)"
	}
	if around, ok := brackets[name]; ok && words != "" {
		return around[0] + words + around[1]
	}
	return signs[name] + words
}

func (p *prose) anchorLink(attrs attributes) {
	if address := p.links[attrs.relationship()]; address != "" && !strings.HasSuffix(p.anchored, address+")") {
		p.anchored += " (link: " + address + ")"
	}
}

// A runFormat is how some words look, as far as that changes what they say.
type runFormat struct {
	Strike       *setting[string] `xml:"strike"`
	DoubleStrike *setting[string] `xml:"dstrike"`
	Hidden       *setting[string] `xml:"vanish"`
	Position     setting[string]  `xml:"vertAlign"`
	// A slide has these in their place.
	Attributes attributes `xml:",any,attr"`
	Link       reference  `xml:"hlinkClick"`
}

var exponent = regexp.MustCompile(`^[-−+]?\d`)

func (f runFormat) mark(words string) string {
	switch strike := f.Attributes.get("strike"); {
	case strings.TrimSpace(words) == "":
	case isOn(f.Hidden):
		return "(hidden: " + words + ")"
	case isOn(f.Strike) || isOn(f.DoubleStrike) || strike != "" && strike != "noStrike":
		return "(struck out: " + words + ")"
	case (f.Position.Value == "superscript" || integer(f.Attributes.get("baseline")) > 0) && exponent.MatchString(words):
		return "^" + words
	}
	return words
}
