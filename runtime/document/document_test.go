package document

import (
	"archive/zip"
	"bytes"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// wordsOf ends with a mark if the reader failed.
func wordsOf(path string) string {
	var got strings.Builder
	if err := readerOf(path)(path, &got); err != nil {
		got.WriteString("FAILED\n")
	}
	return got.String()
}

func expectWords(t *testing.T, name string, data []byte, want string) {
	t.Helper()
	if got := wordsOf(write(t, name, data)); got != want {
		t.Errorf("%s is read as %q; want %q", name, got, want)
	}
}

// Each file was saved by the program that it is named after, and has its words in a .txt beside it.
func TestDocumentsFromRealPrograms(t *testing.T) {
	expected, _ := filepath.Glob("testdata/*.txt")
	if len(expected) == 0 {
		t.Fatal("there are no documents")
	}
	for _, name := range expected {
		want, err := os.ReadFile(name)
		if got := wordsOf(strings.TrimSuffix(name, ".txt")); err != nil || got != string(want) {
			t.Errorf("%s differs (%v):\n%s", name, err, got)
		}
	}
}

func TestADocumentWithNoEndingGetsOne(t *testing.T) {
	expected, _ := filepath.Glob("testdata/*.txt")
	for _, name := range expected {
		name = strings.TrimSuffix(name, ".txt")
		data, err := os.ReadFile(name)
		start := data[:min(len(data), 4096)]
		if got := WithEnding("a", start); err != nil || got != "a"+filepath.Ext(name) || WithEnding("a.bin", start) != "a.bin" {
			t.Errorf("%s is named %s (%v)", name, got, err)
		}
	}
	for _, start := range [][]byte{nil, []byte("A PDF begins with %PDF-1.4."), zipped(t, map[string]string{"a.txt": ""})} {
		if got := WithEnding("a", start); got != "a" {
			t.Errorf("%q is named %s", start, got)
		}
	}
}

// relationships takes an id, a kind and a target for each.
func relationships(each ...[3]string) string {
	const types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
	text := `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	for _, r := range each {
		text += `<Relationship Id="` + r[0] + `" Type="` + types + r[1] + `" Target="` + r[2] + `"/>`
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
	for body, want := range map[string]string{
		`<p><pPr><tabs><tab/></tabs></pPr><t>Pay </t><moveFrom><t>9</t></moveFrom><ins><t>1</t></ins><t>0</t></p>`: "Pay 10\n\n" +
			"(This has tracked changes, and is given as if they were accepted.)",
		`<p><t>In </t><Choice><txbxContent><p><t>Box</t></p></txbxContent></Choice><Fallback><t>Box</t></Fallback><t>one.</t></p>`: "In one.\n" +
			"(text box) Box",
		`<tr><tc><gridSpan val="2"/><p><t>a</t></p></tc><tc><p/></tc><tc><p><t>d</t></p></tc></tr>`: "a\t\t\td",
		`<t>10</t><r><rPr><vertAlign val="superscript"/><strike val="0"/></rPr><t>6</t></r>`:        "10^6",
		`<r><rPr><vanish/></rPr><t>a</t></r><checkBox><default val="0"/><checked/></checkBox>`:      "(hidden: a)☒",
		`<f><num><t>a</t></num><den><t>b</t></den></f>`:                                             "(a)/(b)",

		`<p><pPr><pStyle val="Child"/></pPr><t>A</t></p><p><pPr><numPr><ilvl val="1"/><numId val="1"/></numPr></pPr><t>B</t></p>` +
			`<p><pPr><pStyle val="Clause"/></pPr><t>C</t></p><p><pPr><pStyle val="Clause"/><numPr><numId val="0"/></numPr></pPr><t>D</t></p>` +
			strings.Repeat(`<p><pPr><numPr><numId val="2"/></numPr></pPr><t>E</t></p>`, 2): "第1条 A\n  1.IV B\n第2条 C\nD\n第7条 E\n第8条 E",
	} {
		expectWords(t, "Memo.DOCX", zipped(t, map[string]string{
			"_rels/.rels":              relationships([3]string{"a", "officeDocument", "/word/main.xml"}),
			"word/_rels/main.xml.rels": relationships([3]string{"a", "numbering", "lists.xml"}, [3]string{"b", "styles", "Styles.xml"}),
			"word/main.xml":            "<body>" + body + "</body>",
			"word/styles.xml": `<styles><style styleId="Clause"><pPr><numPr><numId val="1"/></numPr></pPr></style>` +
				`<style styleId="Child"><basedOn val="Clause"/></style></styles>`,
			"word/lists.xml": `<numbering><abstractNum abstractNumId="5">` +
				`<lvl><start val="1"/><numFmt val="chineseCounting"/><lvlText val="第%1条"/></lvl>` +
				`<lvl><start val="4"/><numFmt val="upperRoman"/><lvlText val="%1.%2"/></lvl></abstractNum>` +
				`<num numId="1"><abstractNumId val="5"/></num>` +
				`<num numId="2"><abstractNumId val="5"/><lvlOverride ilvl="0"><startOverride val="7"/></lvlOverride></num></numbering>`,
		}), "[Document]\n"+want+"\n\n")
	}
}

func TestABrokenPartCostsOnlyItself(t *testing.T) {
	parts := map[string]string{
		"_rels/.rels":         relationships([3]string{"a", "officeDocument", "main.xml"}),
		"_rels/main.xml.rels": relationships([3]string{"a", "header", "gone.xml"}),
		"main.xml":            `<p><t>Kept.</t></p>`,
	}
	expectWords(t, "a.docx", zipped(t, parts), "[Document]\nKept.\n\n(header)\n(The rest of this could not be read.)\n\nFAILED\n")
	parts["_rels/main.xml.rels"], parts["main.xml"] = relationships(), `<p><blip/></p>`
	expectWords(t, "scan.docx", zipped(t, parts), "")
}

func TestSlidesComeInTheOrderOfTheDeck(t *testing.T) {
	expectWords(t, "plan.pptx", zipped(t, map[string]string{
		"_rels/.rels":  relationships([3]string{"a", "officeDocument", "ppt/deck.xml"}),
		"ppt/deck.xml": `<deck xmlns:r="r"><sldIdLst><sldId id="a" r:id="b"/><sldId r:id="c"/><sldId r:id="a"/></sldIdLst></deck>`,
		"ppt/_rels/deck.xml.rels": relationships(
			[3]string{"a", "slide", "s/1.xml"}, [3]string{"b", "slide", "s/2.xml"}, [3]string{"c", "slide", "s/3.xml"}),
		"ppt/s/1.xml": `<p><t>Last</t></p>`, "ppt/s/2.xml": `<p><t>First</t></p>`, "ppt/s/3.xml": `<blip/>`,
		"ppt/s/_rels/2.xml.rels": relationships([3]string{"a", "notesSlide", "../n.xml"}),
		"ppt/n.xml":              `<p><t>Smile.</t></p>`,
	}), "[Slide 1]\nFirst\n\n(notesSlide)\nSmile.\n\n[Slide 3]\nLast\n\n[Not read, as they are pictures or are broken]\nSlide 2\n\nFAILED\n")
}

// workbook returns an .xlsx of one sheet, in which style 1 has this number format.
func workbook(t *testing.T, name, format, sheet string) []byte {
	t.Helper()
	const spaces = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"` +
		` xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"`
	return zipped(t, map[string]string{
		"_rels/.rels":                relationships([3]string{"a", "officeDocument", "xl/workbook.xml"}),
		"xl/_rels/workbook.xml.rels": relationships([3]string{"a", "worksheet", "worksheets/sheet1.xml"}),
		"xl/workbook.xml":            `<workbook` + spaces + `><sheets><sheet name="` + name + `" r:id="a"/></sheets></workbook>`,
		"xl/worksheets/sheet1.xml":   `<worksheet` + spaces + `>` + sheet + `</worksheet>`,
		"xl/styles.xml": `<styleSheet` + spaces + `><numFmts><numFmt numFmtId="164" formatCode="` + html.EscapeString(format) +
			`"/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs></styleSheet>`,
	})
}

func TestANumberKeepsItsMeaning(t *testing.T) {
	for _, c := range [][3]string{
		{"d/m/yy", "61", "1/3/00"},
		{"d/m/yy h:mm", "46085.99999999999", "5/3/26 0:00"},
		{"d/m/yy", "-1", "-1"},
		{"0.0%", "-7.0000000000000007E-2", "-7.0%"},
		{`0"%"`, "7", "7%"},
		{`0" m"`, "8", "8 m"},
		{`[>=1000000]0.0,,"M";[>=1000]0.0,"K";0`, "1500", "1500"},
		{`"Yes";;"No"`, "0", "0"},
		{"[Red]0", "n/a", "n/a"},
		{"0.00;[Red]0.00", "-5", "-5"},
		{"0.00;(0.00)", "-5", "(5.00)"},
		{"General", "6901234567892", "6901234567892"},
		{";;;", "9", "9"},
	} {
		data := workbook(t, "A", c[0], `<sheetData><row><c s="1"><v>`+c[1]+`</v></c></row></sheetData>`)
		expectWords(t, "a.xlsx", data, "[Sheet A]\n"+c[2]+"\n\n")
	}
}

func TestASheetLosesNothingInSilence(t *testing.T) {
	const name, broken = "A name that is longer than Excel allows", "(Not all of this could be read.)\n\nFAILED\n"
	const first = `<sheetData><row r="1"><c r="A1"><v>1</v></c></row>`
	for sheet, want := range map[string]string{
		first + `<row r="2"><c r="A2"><v>2</c></row></sheetData>`:           "1\n" + broken,
		first + `<row r="2"><c r="A2" t="s"><v>0</v></c></row></sheetData>`: "1\n" + broken,
		first + `<row r="3"><c r="C3"><f>A1</f></c></row></sheetData>`:      "1\n\n,,=A1 (not calculated)\n\n",
		first + `<row><c><v>2</v></c><c><f>A1</f></c></row></sheetData>`:    "1\n2,\n(in a cell: =A1 (not calculated))\n\n",

		`<cols><col min="1" max="2" hidden="1"/></cols>` + first + `</sheetData>`: "1\n(hidden: columns 1 to 2)\n\n",
	} {
		expectWords(t, "a.xlsx", workbook(t, name, "0", sheet), "[Sheet "+name+"]\n"+want)
	}
}
