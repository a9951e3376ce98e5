package turn

import (
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"

	"amux/skills/shorten"
)

// The most files that one message may bring, and the most bytes in a file, whichever way it goes.
const (
	MaxFiles     = 10
	MaxFileBytes = 20 << 20
)

// A File is attached to a message. A bridge lists every one, the sender's own first. The runtime applies
// the limits, keeps each file, gives the agent its words or shows it as a picture, and tells both of any that it leaves out.
type File struct {
	// Name is the sender's name for it, and may be anything.
	Name string
	// Size is what the chat says of it, or zero. A file that is known to be too large is never opened.
	Size int64
	// Quoted says that it came with a quoted, forwarded or earlier message.
	Quoted bool
	// Recording says that it is sound or video. The bridge has given its transcript, or said that it has none.
	Recording bool
	// Open is called at most once, in the message's turn. The sender is shown its error.
	Open func(context.Context) (io.ReadCloser, error)
}

// A SentFile is a file that an expert hands to the chat.
type SentFile struct {
	Name string // with no folder, and no control character
	Data []byte // at most MaxFileBytes, and possibly none
}

// PictureType returns the media type of a file that a chat can show as a picture, or else "".
func (f SentFile) PictureType() string { return PictureType(f.Data) }

// PictureType returns the media type of a picture that chats and models take, given its first bytes, or else "".
func PictureType(start []byte) string {
	if mediaType := http.DetectContentType(start); slices.Contains(imageTypes, mediaType) {
		return mediaType
	}
	return ""
}

func (SentFile) post() {}

// A FileProblem says that a file, or a part of it, did not get where it was meant to. The turn goes on.
type FileProblem struct {
	Name string
	Kind FileProblemKind
	Err  error // with FileNotFetched and FileNotSent
}

// A FileProblemKind is what went wrong with a file.
type FileProblemKind string

// The kinds. After the first three an attachment is left out; after the next seven it is kept all the same.
const (
	TooManyFiles   FileProblemKind = "too_many"
	FileTooLarge   FileProblemKind = "too_large"
	FileNotFetched FileProblemKind = "not_fetched"
	FileNotText    FileProblemKind = "not_text"    // it is neither Unicode text nor a document that amux reads
	FileUnreadable FileProblemKind = "unreadable"  // a document is broken or encrypted, or is past its reader's limits
	FileWordless   FileProblemKind = "wordless"    // a document has no words, as a scan has none
	FilePartlyRead FileProblemKind = "partly_read" // some of its pages or parts are pictures, or are broken
	FileNotShown   FileProblemKind = "not_shown"   // it is a picture past the limits of what a model is shown
	FileNoReader   FileProblemKind = "no_reader"   // the reader of documents could not be started
	FileCut        FileProblemKind = "cut"         // the prompt has only the start of its words
	FileNotUsed    FileProblemKind = "not_used"    // amux answered the message itself
	FileNotSent    FileProblemKind = "not_sent"    // a part of the agent's answer could not be delivered
)

func (FileProblem) post() {}

// maxFileName leaves room for an ending within the 255 bytes that file systems allow.
const maxFileName = 200

// FileName makes anyone's name for a file into one that names no folder and hides no character. It keeps the ending.
func FileName(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return '_'
		}
		return r
	}, strings.TrimSpace(name[strings.LastIndexAny(name, `/\`)+1:]))
	if strings.Trim(name, ".") == "" {
		return "file"
	} else if len(name) <= maxFileName {
		return name
	}
	ending := shorten.Prefix(path.Ext(name), maxFileName/10)
	return shorten.Prefix(name, maxFileName-len(ending)) + ending
}
