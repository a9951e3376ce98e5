package document

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// maxInterpretedPages is about as many full ones as can be interpreted in the time that compiling PDFium takes.
const maxInterpretedPages = 5

// A pdf is a document that is open in PDFium, the reader of Chrome, which runs as WebAssembly.
// It is never closed, as the child ends with it.
type pdf struct {
	engine   pdfium.Pdfium
	document references.FPDF_DOCUMENT
	pages    int
}

func openPDF(data []byte, runtime wazero.RuntimeConfig) (pdf, error) {
	pool, err := webassembly.Init(webassembly.Config{
		MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard,
		RuntimeConfig: runtime.WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err != nil {
		return pdf{}, err
	}
	engine, err := pool.GetInstance(maxTime)
	if err != nil {
		return pdf{}, err
	}
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return pdf{}, err
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return pdf{}, err
	}
	return pdf{engine, opened.Document, count.PageCount}, nil
}

// pdfMarks turns PDFium's line ends, and its two marks for a hyphen at the end of a line, into plain text.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\x02", "-", "\uFFFE", "-")

func readPDF(path string, out io.Writer) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	p, err := openPDF(data, wazero.NewRuntimeConfigInterpreter())
	if err == nil && p.pages > maxInterpretedPages {
		p, err = openPDF(data, wazero.NewRuntimeConfig())
	}
	if err != nil {
		return err
	}
	pages := numbered{out: out, unit: "Page"}
	for index := range p.pages {
		words, err := p.page(requests.Page{ByIndex: &requests.PageByIndex{Document: p.document, Index: index}})
		if err := pages.add(words, err != nil); err != nil {
			return err
		}
	}
	return pages.end()
}

// fewWords is the most bytes that a page may have, and still be a scan with a number or a stamp.
const fewWords = 200

// page returns the words of a page, with its comments and the values in its form. It fails if it shows no words but is not blank.
func (p pdf) page(page requests.Page) (string, error) {
	text, err := p.engine.GetPageText(&requests.GetPageText{Page: page})
	if err != nil {
		return "", err
	}
	notes, err := p.annotations(page)
	words := strings.TrimSpace(pdfMarks.Replace(text.Text))
	if err != nil || len(words) > fewWords {
		return words + notes, err
	}
	objects, err := p.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if err != nil || words == "" && objects.Count > 0 {
		return notes, cmp.Or(err, errors.New("it has only pictures"))
	}
	for index := range min(objects.Count, fewWords) {
		object, err := p.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: index})
		if err != nil {
			return words + notes, err
		}
		kind, err := p.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err != nil || kind.Type == enums.FPDF_PAGEOBJ_IMAGE {
			return words + "\n" + unreadPicture + notes, err
		}
	}
	return words + notes, nil
}

// annotations returns a line for each comment on a page, and for each field of its form that is filled in.
func (p pdf) annotations(page requests.Page) (lines string, _ error) {
	all, err := p.engine.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})
	if err != nil {
		return "", err
	}
	hasForm := false
	for index := range all.Count {
		one, err := p.engine.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: index})
		if err != nil {
			continue // PDFium does not show it either
		}
		value := func(key string) string {
			got, err := p.engine.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: one.Annotation, Key: key})
			if err != nil {
				return ""
			}
			return got.Value
		}
		if kind := value("Subtype"); kind == "Widget" {
			hasForm = true
		} else if said := value("Contents"); said != "" && kind != "Link" && kind != "Popup" {
			lines += "\n(comment) " + strings.TrimPrefix(value("T")+": ", ": ") + said
		}
	}
	if !hasForm {
		return lines, nil
	}
	form, err := p.engine.GetForm(&requests.GetForm{Page: page})
	if err != nil {
		return lines, err
	}
	for _, field := range form.Fields {
		value := strings.Join(field.Values, ", ")
		if field.Value != nil {
			value = *field.Value
		} else if field.IsChecked != nil {
			value = map[bool]string{false: "not checked", true: "checked"}[*field.IsChecked]
		}
		if value != "" {
			lines += "\n(field) " + cmp.Or(field.ToolTip, field.Name) + ": " + value
		}
	}
	return lines, nil
}
