package document

import (
	"cmp"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// With both limits the same, excelize unpacks nothing to disk. Where a file leaves the form of a date
// to its reader, it gets the one order that nobody misreads.
var xlsxOptions = excelize.Options{
	UnzipSizeLimit: maxInflated, UnzipXMLSizeLimit: maxInflated,
	ShortDatePattern: "yyyy-mm-dd", LongDatePattern: "yyyy-mm-dd", CultureInfo: excelize.CultureNameZhCN,
}

// condition matches what excelize ignores in a number format, so that it would show 1500 as 0.0M and not as 1.5K.
var condition = regexp.MustCompile(`\[[<=>]`)

// readXlsx writes each sheet as CSV, and then its comments, text boxes and charts.
func readXlsx(o office, out io.Writer) error {
	var listed struct {
		Sheets   []reference `xml:"sheets>sheet"`
		Formulas struct {
			Stale bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
	}
	parts, err := o.targets(o.main, "worksheet", "chartsheet")
	if err := errors.Join(err, o.decode(o.main, &listed)); err != nil {
		return err
	}
	book, err := excelize.OpenFile(o.file, xlsxOptions)
	if err != nil {
		return err
	}
	defer book.Close()
	if custom := book.Styles.NumFmts; custom != nil {
		for _, format := range custom.NumFmt {
			if condition.MatchString(format.FormatCode) {
				format.FormatCode = "General"
			}
		}
	}
	var unread error
	for i, sheet := range listed.Sheets {
		name, part := sheet.Attributes.get("name"), parts[sheet.Attributes.relationship()]
		heading := "Sheet " + name
		if cmp.Or(sheet.Attributes.get("state"), "visible") != "visible" {
			heading += ", which is hidden"
		}
		alias := fmt.Sprint("amux sheet ", i) // excelize refuses names that other programs write, such as long ones
		renameErr := book.SetSheetName(name, alias)
		marks, marksErr := marksOf(o, part, listed.Formulas.Stale)
		words, err := sheetWords(book, alias, marks)
		if err = errors.Join(renameErr, marksErr, err); err != nil {
			words += "(Not all of this could be read.)\n"
		}
		p := &prose{office: o}
		if words += p.beside(part); strings.TrimSpace(words) != "" {
			if err := section(out, heading, words); err != nil {
				return err
			}
		}
		unread = cmp.Or(unread, err, p.err)
	}
	return unread
}

// sheetWords returns a line for each row, from the first, and then the notes on its cells.
func sheetWords(book *excelize.File, sheet string, marks sheetMarks) (string, error) {
	shown, err := book.Rows(sheet)
	stored, storedErr := book.Rows(sheet)
	if err := cmp.Or(err, storedErr); err != nil {
		return "", err
	}
	var words strings.Builder
	table := csv.NewWriter(&words)
	for row, last := 1, 0; words.Len() <= maxWords && shown.Next() && stored.Next(); row++ {
		cells, err := shown.Columns()
		values, storedErr := stored.Columns(excelize.Options{RawCellValue: true})
		if err := cmp.Or(err, storedErr); err != nil {
			return words.String(), err
		} else if len(values) == 0 {
			continue
		}
		cells = append(cells, make([]string, max(len(values)-len(cells), 0))...)
		for i, value := range values {
			cells[i] = cmp.Or(marks.uncalculated[place{i + 1, row}], shownOrStored(cells[i], value))
		}
		if shown.GetRowOpts().Hidden {
			cells = append(cells, "(hidden row)")
		}
		if gap := row - last - 1; gap > 3 {
			fmt.Fprintf(&words, "(row %d follows)\n", row)
		} else {
			words.WriteString(strings.Repeat("\n", gap))
		}
		_, last = table.Write(cells), row // a Builder takes everything
		table.Flush()
	}
	if words.Len() > 0 {
		words.WriteString(marks.notes)
	}
	if book.SharedStrings != nil && len(book.SharedStrings.SI) < marks.sharedStrings {
		return words.String(), errors.New("the text of some cells is missing")
	}
	return words.String(), shown.Error()
}

// shownOrStored prefers a cell as it is shown, unless that would mislead.
func shownOrStored(shown, stored string) string {
	switch {
	case shown == stored, strings.TrimSpace(shown) == "":
	case strings.Contains(shown, "E+"): // a long number, such as a bar code, has lost digits
	case strings.HasPrefix(stored, "-") && !strings.ContainsAny(shown, "-("): // only its colour shows its sign
	case stored == "0" && shown != "FALSE" && !strings.Contains(shown, "0"): // excelize words it as if it were positive
	default:
		return strings.TrimSpace(shown)
	}
	return stored
}

// A place is the column and the row of a cell, from 1.
type place [2]int

// sheetMarks are what excelize tells of a sheet only once it holds every cell in memory, which a large one does not fit.
type sheetMarks struct {
	uncalculated  map[place]string // says so of each formula that has no result
	notes         string           // a line for each merge, link and run of hidden columns
	sharedStrings int              // how many its cells need
}

// marksOf also finds out whether the sheet is broken, which excelize takes for its end.
func marksOf(o office, part string, stale bool) (sheetMarks, error) {
	links, err := o.targets(part, "hyperlink")
	marks, size := sheetMarks{uncalculated: map[place]string{}}, 0
	var notes strings.Builder
	err = errors.Join(err, o.parse(part, func(d *xml.Decoder) error {
		for size <= maxWords {
			token, err := d.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			start, _ := token.(xml.StartElement)
			if start.Name.Local != "c" {
				notes.WriteString(noteOn(start, links))
				continue
			}
			var c struct {
				Value   string  `xml:"v"`
				Formula *string `xml:"f"`
			}
			if err := d.DecodeElement(&c, &start); err != nil {
				return err
			}
			switch attrs := attributes(start.Attr); {
			case attrs.get("t") == "s":
				marks.sharedStrings = max(marks.sharedStrings, integer(c.Value)+1)
			// A program that cannot calculate saves no result, or saves 0 and asks Excel to calculate on opening.
			case c.Formula != nil && (c.Value == "" && attrs.get("t") != "str" || c.Value == "0" && stale):
				said := "=" + cmp.Or(*c.Formula, "a formula filled in from another cell") + " (not calculated)"
				if column, row, err := excelize.CellNameToCoordinates(attrs.get("r")); err == nil {
					marks.uncalculated[place{column, row}], size = said, size+len(said)
				} else {
					notes.WriteString("(in a cell: " + said + ")\n")
				}
			}
		}
		return nil
	}))
	marks.notes = notes.String()
	return marks, err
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
