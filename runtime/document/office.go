package document

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/skills/bom"
)

// An office is an open .docx, .xlsx or .pptx: a zip of XML parts that name each other in relationships (ECMA-376).
type office struct {
	file  string
	parts map[string]*zip.File // by path, in lower case
	main  string               // the part that holds the document, or lists the sheets or slides
}

// A relationship leads to another part, or to an address.
type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
	Mode   string `xml:"TargetMode,attr"`
}

func (r relationship) kind() string { return path.Base(r.Type) }

// inOffice makes a reader of files from a reader of their parts.
func inOffice(read func(office, io.Writer) error) reader {
	return func(file string, out io.Writer) error {
		archive, err := zip.OpenReader(file)
		if err != nil {
			return err
		}
		defer archive.Close()
		o := office{file: file, parts: map[string]*zip.File{}}
		for _, part := range archive.File {
			o.parts[path.Join("/", strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/")))] = part
		}
		mains, err := o.related("/", "officeDocument")
		if err != nil || len(mains) == 0 {
			return errors.Join(errors.New("it has no main part"), err)
		}
		o.main = mains[0].Target
		return read(o, out)
	}
}

// parse calls read with a decoder of one part.
func (o office) parse(name string, read func(*xml.Decoder) error) error {
	part := o.parts[strings.ToLower(name)]
	if part == nil {
		return fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	} else if part.UncompressedSize64 > maxInflated { // zip refuses a part that is longer than it says
		return fmt.Errorf("%s inflates too far", name)
	}
	file, err := part.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := xml.NewDecoder(bom.NewReader(file))
	// A part is UTF-8, or UTF-16 with a mark, which has been converted by now.
	decoder.CharsetReader = func(_ string, converted io.Reader) (io.Reader, error) { return converted, nil }
	return read(decoder)
}

func (o office) decode(part string, into any) error {
	return o.parse(part, func(d *xml.Decoder) error { return d.Decode(into) })
}

// decodeShared decodes the part of this kind that the main one refers to, if there is one.
func (o office) decodeShared(kind string, into any) error {
	found, err := o.related(o.main, kind)
	if len(found) == 0 {
		return err
	}
	return o.decode(found[0].Target, into)
}

// related returns a part's relationships of the given kinds. The Target of each that leads to a part is its path.
func (o office) related(part string, kinds ...string) (found []relationship, _ error) {
	dir, name := path.Split(part)
	var all struct{ Relationship []relationship }
	err := o.decode(dir+"_rels/"+name+".rels", &all)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, r := range all.Relationship {
		if r.Mode != "External" && !path.IsAbs(r.Target) {
			r.Target = path.Join(dir, r.Target)
		}
		if slices.Contains(kinds, r.kind()) {
			found = append(found, r)
		}
	}
	return found, err
}

// targets returns where a part's relationships of the given kinds lead, by their ids.
func (o office) targets(part string, kinds ...string) (map[string]string, error) {
	found, err := o.related(part, kinds...)
	targets := map[string]string{}
	for _, r := range found {
		targets[r.ID] = r.Target
	}
	return targets, err
}

// attributes are those of an element.
type attributes []xml.Attr

func (all attributes) get(name string) string {
	if at := slices.IndexFunc(all, func(a xml.Attr) bool { return a.Name.Local == name }); at >= 0 {
		return all[at].Value
	}
	return ""
}

// relationship returns the id of the one that the element refers to. It may have an id of its own too, with no namespace.
func (all attributes) relationship() string {
	return slices.DeleteFunc(slices.Clone(all), func(a xml.Attr) bool { return a.Name.Space == "" }).get("id")
}

// A reference is an element that stands for another part, such as a slide.
type reference struct {
	Attributes attributes `xml:",any,attr"`
}

// A setting is an element that has only a value.
type setting[T any] struct {
	Value T `xml:"val,attr"`
}

// isOn reports whether a switch is there, and is not set to off.
func isOn(s *setting[string]) bool {
	return s != nil && !slices.Contains([]string{"0", "false", "off"}, s.Value)
}

func readDocx(o office, out io.Writer) error {
	lists, err := listsOf(o)
	if err != nil {
		return err
	}
	p := &prose{office: o, lists: lists}
	words := p.part(o.main) + p.beside(o.main)
	if !p.hasWords {
		return p.err
	}
	return errors.Join(section(out, "Document", words), p.err)
}

// readPptx writes the slides in the order in which they are shown, each with its notes.
func readPptx(o office, out io.Writer) error {
	var deck struct {
		Slides []reference `xml:"sldIdLst>sldId"`
	}
	parts, err := o.targets(o.main, "slide")
	if err := errors.Join(err, o.decode(o.main, &deck)); err != nil {
		return err
	}
	slides := numbered{out: out, unit: "Slide"}
	for _, slide := range deck.Slides {
		p, part := &prose{office: o}, parts[slide.Attributes.relationship()]
		words := p.part(part) + p.beside(part)
		if !p.hasWords {
			words = ""
		}
		if err := slides.add(words, p.err != nil || !p.hasWords && p.hasPictures); err != nil {
			return err
		}
	}
	return slides.end()
}
