package skills

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"
)

const (
	maxTextSize = 1 << 20 // of a file that amux parses or hands to a model whole
	maxFileSize = 8 << 20 // of any other file

	maxUnitFiles = 4096
	maxUnitSize  = 32 << 20

	maxPathLength    = 512
	maxPathDepth     = 16
	maxElementLength = 255 // what file systems allow

	longDescription = 1024 // characters; a warning only
)

// CheckFileSize refuses a size that no file may have. The error reads as the message of a Finding.
func CheckFileSize(size int64) error {
	if size > maxFileSize {
		return fmt.Errorf("has %d bytes, over the limit of %d MiB for any file; shrink it or remove it", size, maxFileSize>>20)
	}
	return nil
}

// CheckSizes applies a Unit's limits to files that have not been read yet.
func CheckSizes(sizes map[string]int64) error {
	var total int64
	var largest string
	for name, size := range sizes {
		if total += size; size > sizes[largest] || size == sizes[largest] && name < largest {
			largest = name
		}
	}
	switch {
	case sizes[largest] > maxFileSize:
		return fmt.Errorf("%s has %d bytes, over the limit of %d MiB for any file; shrink it or remove it",
			largest, sizes[largest], maxFileSize>>20)
	case len(sizes) > maxUnitFiles:
		return fmt.Errorf("it holds more than the limit of %d files; remove some, or split it", maxUnitFiles)
	case total > maxUnitSize:
		return fmt.Errorf("it holds %d bytes, over the limit of %d MiB; remove some files, or split it", total, maxUnitSize>>20)
	}
	return nil
}

// IsText reports whether data is UTF-8 with no NUL.
func IsText(data []byte) bool { return bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) }

// HiddenControls returns, once each, the characters of text that let it read
// one way to a person and another to a model: bidirectional overrides,
// embeddings and isolates, and tag characters. A patch may not add them.
func HiddenControls(text string) []rune {
	var found []rune
	for _, r := range text {
		if isHiddenControl(r) && !slices.Contains(found, r) {
			found = append(found, r)
		}
	}
	return found
}

func isHiddenControl(r rune) bool {
	return '\u202A' <= r && r <= '\u202E' || '\u2066' <= r && r <= '\u2069' || '\U000E0000' <= r && r <= '\U000E007F'
}

// firstBinaryLine returns the number of the first line that is not text, or 0.
func firstBinaryLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !IsText(line) {
			return number
		}
	}
	return 0
}
