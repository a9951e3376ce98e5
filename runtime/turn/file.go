package turn

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
)

// The most files that one message may bring, and the most bytes in a file, whichever way it goes.
const (
	MaxFiles     = 10
	MaxFileBytes = 20 << 20
)

// A File is attached to a message. A bridge lists every one, the sender's own first. The runtime applies
// the limits, keeps each file, gives the agent its words, and tells both of any that it leaves out.
type File struct {
	// Name is the sender's name for it, and may be anything.
	Name string
	// Size is what the chat says of it, or zero. A file that is known to be too large is never opened.
	Size int64
	// Quoted says that it came with a quoted, forwarded or earlier message.
	Quoted bool
	// Open is called at most once, in the message's turn. The sender is shown its error.
	Open func(context.Context) (io.ReadCloser, error)
}

// FileOf returns a File that is already in memory.
func FileOf(name string, data []byte) File {
	return File{Name: name, Size: int64(len(data)), Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

// A SentFile is a file that an expert hands to the chat.
type SentFile struct {
	Name string // with no folder, and no control character
	Data []byte // at most MaxFileBytes, and possibly none
}

// PictureType returns the media type of a file that a chat can show as a picture, or else "".
func (f SentFile) PictureType() string {
	if mediaType := http.DetectContentType(f.Data); slices.Contains(imageTypes, mediaType) {
		return mediaType
	}
	return ""
}

func (SentFile) post() {}
