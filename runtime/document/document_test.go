package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"amux/runtime/turn"
)

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(t *testing.T, parts map[string]string) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range parts {
		part, err := archive.Create(name)
		if err == nil {
			_, err = part.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func expectWords(t *testing.T, name string, data []byte, want string) {
	t.Helper()
	var got strings.Builder
	if err := readerOf(name)(write(t, name, data), &got); err != nil || got.String() != want {
		t.Errorf("%s is read as %q, %v; want %q", name, got.String(), err, want)
	}
}

// relationships takes an id, a kind and a target for each.
func relationships(each ...[3]string) string {
	text := "<Relationships>"
	for _, r := range each {
		text += `<Relationship Id="` + r[0] + `" Type="relationships/` + r[1] + `" Target="` + r[2] + `"/>`
	}
	return text + "</Relationships>"
}

func TestTextIsUnicodeOrNothing(t *testing.T) {
	for data, want := range map[string]Words{
		"\ufeffrent 租":       {Text: "rent 租"},
		"\xff\xfeh\x00i\x00": {Text: "hi"},
		"\xc6\xb7\xc3\xfb":   {Problem: turn.FileNotText},
		"a\x00b":             {Problem: turn.FileNotText},
		"0123456789":         {Text: "0123456789"},
		"租约三月":               {Text: "租", Problem: turn.FileCut},
	} {
		got, err := readText(write(t, "notes", []byte(data)), 10, 4)
		if got.Path = ""; err != nil || got != want {
			t.Errorf("%q is read as %+v, %v; want %+v", data, got, err, want)
		}
	}
}

func TestDocxIsReadAsItIsShown(t *testing.T) {
	expectWords(t, "Memo.DOCX", zipped(t, map[string]string{
		"_rels/.rels":              relationships([3]string{"a", "officeDocument", "/word/main.xml"}),
		"word/_rels/main.xml.rels": relationships([3]string{"a", "footnotes", "notes.xml"}),
		"word/notes.xml":           `<footnotes><p><t>Gross.</t></p></footnotes>`,
		"word/main.xml": `<body><p><pPr><tabs><tab/></tabs></pPr><t>Pay </t><moveFrom><t>9</t></moveFrom><ins><t>1</t></ins><t>0</t></p>` +
			`<Choice><p><t>Box</t></p></Choice><Fallback><p><t>Box</t></p></Fallback>` +
			`<tr><tc><p><t>a</t></p></tc><tc><p/></tc><tc><p><t>c</t></p></tc></tr></body>`,
	}), "[Document]\nPay 10\nBox\na\t\tc\n\n(footnotes)\nGross.\n\n")
}

func TestSlidesComeInTheOrderOfTheDeck(t *testing.T) {
	expectWords(t, "plan.pptx", zipped(t, map[string]string{
		"_rels/.rels":  relationships([3]string{"a", "officeDocument", "ppt/deck.xml"}),
		"ppt/deck.xml": `<deck xmlns:r="r"><sldIdLst><sldId id="a" r:id="b"/><sldId r:id="c"/><sldId r:id="a"/></sldIdLst></deck>`,
		"ppt/_rels/deck.xml.rels": relationships(
			[3]string{"a", "slide", "s/1.xml"}, [3]string{"b", "slide", "s/2.xml"}, [3]string{"c", "slide", "s/3.xml"}),
		"ppt/s/1.xml": `<p><t>Last</t></p>`, "ppt/s/2.xml": `<p><t>First</t></p>`, "ppt/s/3.xml": `<pic/>`,
		"ppt/s/_rels/2.xml.rels": relationships([3]string{"a", "notesSlide", "../n.xml"}),
		"ppt/n.xml":              `<p><t>Smile.</t></p>`,
	}), "[Slide 1]\nFirst\n\n(notesSlide)\nSmile.\n\n[Slide 3]\nLast\n\n[No words, but perhaps pictures]\nSlide 2\n\n")
}

func TestADateInASheetIsNoNumber(t *testing.T) {
	book := excelize.NewFile()
	short, err := book.NewStyle(&excelize.Style{NumFmt: 14})
	err = errors.Join(err, book.SetSheetRow("Sheet1", "A1", &[]any{"a, b", nil, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)}),
		book.SetCellStyle("Sheet1", "C1", "C1", short))
	data, writeErr := book.WriteToBuffer()
	if err := errors.Join(err, writeErr); err != nil {
		t.Fatal(err)
	}
	expectWords(t, "stock.xlsx", data.Bytes(), "[Sheet Sheet1]\n\"a, b\",,2026-03-04\n\n")
}
