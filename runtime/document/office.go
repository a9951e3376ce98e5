package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/skills/bom"
)

// An office is an open .docx or .pptx: a zip of XML parts that name each other in relationships (ECMA-376).
type office struct {
	*zip.ReadCloser
	main string // the part that holds the document, or lists the slides
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func openOffice(file string) (office, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return office{}, err
	}
	o := office{ReadCloser: archive}
	var inflated uint64
	for _, part := range archive.File { // zip refuses a part that is longer than it says
		if strings.HasSuffix(part.Name, ".xml") {
			inflated += min(part.UncompressedSize64, maxInflated+1)
		}
	}
	mains, err := o.related("", "officeDocument")
	if err != nil || len(mains) == 0 || inflated > maxInflated {
		return o, errors.Join(errors.New("it has no main part, or inflates too far"), err, o.Close())
	}
	o.main = mains[0].Target
	return o, nil
}

// parse calls read with a decoder of one part.
func (o office) parse(part string, read func(*xml.Decoder) error) error {
	file, err := o.Open(part)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := xml.NewDecoder(bom.NewReader(file))
	// A part is UTF-8, or UTF-16 with a mark, which has been converted by now.
	decoder.CharsetReader = func(_ string, converted io.Reader) (io.Reader, error) { return converted, nil }
	return read(decoder)
}

// related returns a part's relationships of the given kinds, each with its Target as a path in the zip.
func (o office) related(part string, kinds ...string) ([]relationship, error) {
	dir, name := path.Split(part)
	var all struct{ Relationship []relationship }
	err := o.parse(dir+"_rels/"+name+".rels", func(d *xml.Decoder) error { return d.Decode(&all) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []relationship
	for _, r := range all.Relationship {
		if !slices.Contains(kinds, path.Base(r.Type)) {
			continue
		}
		if !path.IsAbs(r.Target) {
			r.Target = path.Join("/", dir, r.Target)
		}
		r.Target = r.Target[1:]
		found = append(found, r)
	}
	return found, err
}

// words returns the text of one part: a line for each paragraph or row of a table, with a tab after each cell.
// Word and PowerPoint use the same names for these, each in its own namespace.
func (o office) words(part string) (string, error) {
	var text []byte
	err := o.parse(part, func(d *xml.Decoder) error {
		for cells := 0; len(text) <= maxWords; {
			token, err := d.Token()
			switch token := token.(type) {
			case xml.StartElement:
				switch token.Name.Local {
				case "t", "v": // a run of text, or a value in a chart
					var run string
					err = d.DecodeElement(&run, &token)
					if text = append(text, run...); token.Name.Local == "v" {
						text = append(text, '\t')
					}
				case "del", "moveFrom", "Fallback", "pPr": // struck out, said twice, or only layout
					err = d.Skip()
				case "tab":
					text = append(text, '\t')
				case "br", "cr":
					text = append(text, '\n')
				case "noBreakHyphen":
					text = append(text, '-')
				case "tc":
					cells++
				}
			case xml.EndElement:
				switch name := token.Name.Local; {
				case name == "tc":
					text, cells = append(bytes.TrimRight(text, " "), '\t'), cells-1
				case name == "p" && cells > 0:
					text = append(text, ' ')
				case name == "p", name == "tr", name == "tx", name == "cat", name == "val":
					text = append(bytes.TrimRight(text, "\t"), '\n')
				}
			}
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return string(text), err
}

// wordsBeside returns the words of a part, and then those of its related parts of the given kinds, each under its kind.
func (o office) wordsBeside(part string, kinds ...string) (string, error) {
	words, err := o.words(part)
	if err != nil {
		return "", err
	}
	others, err := o.related(part, kinds...)
	if err != nil {
		return "", err
	}
	for _, other := range others {
		more, err := o.words(other.Target)
		if err != nil || len(words) > maxWords {
			return words, err
		} else if more = strings.TrimSpace(more); more != "" {
			words += "\n(" + path.Base(other.Type) + ")\n" + more + "\n"
		}
	}
	return words, nil
}

func readDocx(file string, out io.Writer) error {
	o, err := openOffice(file)
	if err != nil {
		return err
	}
	defer o.Close()
	words, err := o.wordsBeside(o.main, "header", "footer", "footnotes", "endnotes", "comments", "chart", "diagramData")
	if err != nil || strings.TrimSpace(words) == "" {
		return err
	}
	return section(out, "Document", words)
}

// readPptx writes the slides in the order in which they are shown, each with its notes.
func readPptx(file string, out io.Writer) error {
	o, err := openOffice(file)
	if err != nil {
		return err
	}
	defer o.Close()
	var deck struct {
		Slides []struct {
			Attributes []xml.Attr `xml:",any,attr"`
		} `xml:"sldIdLst>sldId"`
	}
	parts, err := o.related(o.main, "slide")
	if err := errors.Join(err, o.parse(o.main, func(d *xml.Decoder) error { return d.Decode(&deck) })); err != nil {
		return err
	}
	slides := numbered{out: out, unit: "Slide"}
	for _, slide := range deck.Slides {
		at := slices.IndexFunc(parts, func(r relationship) bool {
			return slices.ContainsFunc(slide.Attributes, func(a xml.Attr) bool { return a.Name.Space != "" && a.Value == r.ID })
		})
		if at < 0 {
			return errors.New("a slide is missing")
		}
		words, err := o.wordsBeside(parts[at].Target, "notesSlide", "chart", "diagramData")
		if err == nil {
			err = slides.add(words)
		}
		if err != nil {
			return err
		}
	}
	return slides.end()
}
