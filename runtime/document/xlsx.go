package document

import (
	"cmp"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A workbook is what the sheets of an .xlsx share. Three parts are decoded into it.
type workbook struct {
	Sheets []reference `xml:"sheets>sheet"`
	Dates  struct {
		From1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Formulas struct {
		Stale bool `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`

	Strings []cellString `xml:"si"`

	Codes []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Styles []struct {
		Code int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`

	formats map[int]numberFormat // by the index of a style
}

// A cellString is the text of a cell, which may come in runs.
type cellString string

// UnmarshalXML implements xml.Unmarshaler.
func (s *cellString) UnmarshalXML(d *xml.Decoder, _ xml.StartElement) error {
	words, err := new(prose).inside(d, false)
	*s = cellString(words)
	return err
}

var escapedCharacter = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

func (s cellString) String() string {
	return escapedCharacter.ReplaceAllStringFunc(string(s), func(found string) string {
		code, _ := strconv.ParseUint(found[2:6], 16, 16)
		return string(rune(code))
	})
}

type row struct {
	Number int    `xml:"r,attr"`
	Hidden bool   `xml:"hidden,attr"`
	Cells  []cell `xml:"c"`
}

type cell struct {
	Place   string     `xml:"r,attr"`
	Type    string     `xml:"t,attr"`
	Style   int        `xml:"s,attr"`
	Value   string     `xml:"v"`
	Formula *string    `xml:"f"`
	Inline  cellString `xml:"is"`
}

// readXlsx writes each sheet as CSV, and then its comments, text boxes and charts.
func readXlsx(o office, out io.Writer) error {
	book := workbook{formats: map[int]numberFormat{}}
	parts, err := o.targets(o.main, "worksheet", "chartsheet")
	err = errors.Join(err, o.decode(o.main, &book), o.decodeShared("sharedStrings", &book), o.decodeShared("styles", &book))
	if err != nil {
		return err
	}
	formats := builtInFormats()
	for _, custom := range book.Codes {
		formats[custom.ID] = parseNumberFormat(custom.Code)
	}
	for i, style := range book.Styles {
		book.formats[i] = formats[style.Code]
	}
	var unread error
	for _, sheet := range book.Sheets {
		heading, part := "Sheet "+sheet.Attributes.get("name"), parts[sheet.Attributes.relationship()]
		if cmp.Or(sheet.Attributes.get("state"), "visible") != "visible" {
			heading += ", which is hidden"
		}
		p := &prose{office: o}
		words, err := book.sheet(o, part)
		if err != nil {
			words += "(The rest of this could not be read.)\n"
		}
		if words += p.beside(part); strings.TrimSpace(words) != "" {
			if err := section(out, heading, words); err != nil {
				return err
			}
		}
		unread = cmp.Or(unread, err, p.err)
	}
	return unread
}

// sheet returns a line for each row, from the first, and then what else is to be known of the cells.
func (b *workbook) sheet(o office, part string) (string, error) {
	links, err := o.targets(part, "hyperlink")
	var words, notes strings.Builder
	table, last := csv.NewWriter(&words), 0 // a Builder takes everything
	err = errors.Join(err, o.parse(part, func(d *xml.Decoder) error {
		for number := 0; words.Len() <= maxWords; {
			token, err := d.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			start, _ := token.(xml.StartElement)
			if start.Name.Local != "row" {
				notes.WriteString(noteOn(start, links))
				continue
			}
			var r row
			if err := d.DecodeElement(&r, &start); err != nil {
				return err
			}
			number = cmp.Or(r.Number, number+1)
			if cells := b.cells(r); cells != nil {
				if gap := number - last - 1; gap > 3 {
					fmt.Fprintf(&words, "(row %d follows)\n", number)
				} else {
					words.WriteString(strings.Repeat("\n", max(gap, 0)))
				}
				_, last = table.Write(cells), number
				table.Flush()
			}
		}
		return nil
	}))
	if words.Len() > 0 {
		words.WriteString(notes.String())
	}
	return words.String(), err
}

// noteOn returns a line for an element that tells how cells are shown, and nothing for any other.
func noteOn(start xml.StartElement, links map[string]string) string {
	switch name, attrs := start.Name.Local, attributes(start.Attr); {
	case name == "mergeCell":
		return "(merged: " + attrs.get("ref") + ")\n"
	case name == "hyperlink" && links[attrs.relationship()] != "":
		return "(link in " + attrs.get("ref") + ": " + links[attrs.relationship()] + ")\n"
	case name == "col" && isOn(&setting[string]{cmp.Or(attrs.get("hidden"), "0")}):
		return "(hidden: columns " + attrs.get("min") + " to " + attrs.get("max") + ")\n"
	}
	return ""
}

// cells returns what a row shows, each cell in its column. It is nil for an empty row.
func (b *workbook) cells(r row) (cells []string) {
	column := 0
	for _, c := range r.Cells {
		column++
		if letters := strings.TrimRight(c.Place, "0123456789"); letters != "" && len(letters) <= len("XFD") {
			column = 0
			for _, letter := range strings.ToUpper(letters) {
				column = column*26 + int(letter-'A') + 1
			}
		}
		if text := b.text(c); text != "" {
			cells = append(append(cells, slices.Repeat([]string{""}, max(column-len(cells)-1, 0))...), text)
		}
	}
	if r.Hidden && cells != nil {
		return append(cells, "(hidden row)")
	}
	return cells
}

func (b *workbook) text(c cell) string {
	// A program that cannot calculate saves no result, or saves 0 and asks Excel to calculate on opening.
	if c.Formula != nil && (c.Value == "" && c.Type != "str" || c.Value == "0" && b.Formulas.Stale) {
		return "=" + cmp.Or(*c.Formula, "a formula filled in from another cell") + " (not calculated)"
	}
	switch c.Type {
	case "s":
		if at, err := strconv.Atoi(c.Value); err == nil && at >= 0 && at < len(b.Strings) {
			return b.Strings[at].String()
		}
	case "inlineStr":
		return c.Inline.String()
	case "b":
		return cmp.Or(map[string]string{"0": "FALSE", "1": "TRUE"}[c.Value], c.Value)
	case "n", "":
		return b.formats[c.Style].apply(c.Value, b.Dates.From1904)
	}
	return cellString(c.Value).String()
}
