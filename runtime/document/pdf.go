package document

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// maxInterpretedPages is about as many as can be interpreted in the time that compiling PDFium takes.
const maxInterpretedPages = 20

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
		page := requests.Page{ByIndex: &requests.PageByIndex{Document: p.document, Index: index}}
		read, err := p.engine.GetPageText(&requests.GetPageText{Page: page})
		if err != nil {
			return err
		}
		if err := pages.add(pdfMarks.Replace(read.Text)); err != nil {
			return err
		}
	}
	return pages.end()
}

// numbered writes pages or slides. It names those that have no words, unless none has any.
type numbered struct {
	out      io.Writer
	unit     string
	count    int
	wordless []string
}

func (n *numbered) add(words string) error {
	n.count++
	heading := fmt.Sprint(n.unit, " ", n.count)
	if strings.TrimSpace(words) == "" {
		n.wordless = append(n.wordless, heading)
		return nil
	}
	return section(n.out, heading, words)
}

func (n *numbered) end() error {
	if len(n.wordless) == 0 || len(n.wordless) == n.count {
		return nil
	}
	return section(n.out, "No words, but perhaps pictures", strings.Join(n.wordless, ", "))
}
