package skills

import "fmt"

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
