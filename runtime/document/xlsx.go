package document

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// readXlsx writes each sheet as CSV, with its cells as Excel shows them.
func readXlsx(path string, out io.Writer) error {
	// With both limits the same it unpacks nothing to disk. Dates are written in the one order that nobody misreads.
	book, err := excelize.OpenFile(path, excelize.Options{
		UnzipSizeLimit: maxInflated, UnzipXMLSizeLimit: maxInflated, ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return err
	}
	defer book.Close()
	for _, sheet := range book.GetSheetList() {
		words, err := sheetWords(book, sheet)
		if err == nil && strings.TrimSpace(words) != "" {
			err = section(out, "Sheet "+sheet, words)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sheetWords(book *excelize.File, sheet string) (string, error) {
	rows, err := book.Rows(sheet)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var words strings.Builder
	table := csv.NewWriter(&words)
	for words.Len() <= maxWords && rows.Next() {
		cells, err := rows.Columns()
		if err != nil {
			return "", err
		}
		_ = table.Write(cells) // a Builder takes everything
	}
	table.Flush()
	return words.String(), rows.Error()
}
