package turn

import (
	"net/http"
	"slices"
)

// The most pictures that one message may bring, and their most bytes in all.
const (
	MaxImages     = 5
	MaxImageBytes = 5 << 20
)

// An Image is one picture.
type Image struct {
	MediaType string
	Data      []byte
}

// Images are the pictures that came with a message. A nil *Images is none.
type Images struct {
	list         []Image
	count, bytes int
	unreadable   bool
}

// imageTypes are those that every model which takes pictures accepts.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// AddImage attaches a picture to m. Its type is read from its bytes, as a download may
// turn out to be a sign-in page. Pass nil for one that could not be fetched. A bridge
// need read no more than MaxImageBytes+1 of a picture. The sender is told of any that is left out.
func (m *Message) AddImage(data []byte) {
	if m.Images == nil {
		m.Images = &Images{}
	}
	in := m.Images
	mediaType := http.DetectContentType(data)
	if !slices.Contains(imageTypes, mediaType) {
		in.unreadable = true
		return
	}
	in.count, in.bytes, in.list = in.count+1, in.bytes+len(data), append(in.list, Image{mediaType, data})
	if in.overLimit() {
		in.list = nil
	}
}

func (in *Images) overLimit() bool { return in.count > MaxImages || in.bytes > MaxImageBytes }

// Usable returns the pictures that an agent may be given, and what to tell the sender of the others.
func (in *Images) Usable() (usable []Image, notices []Notice) {
	if in == nil {
		return nil, nil
	}
	if in.unreadable {
		notices = append(notices, UnreadablePicture)
	}
	if in.overLimit() {
		notices = append(notices, TooManyPictures)
	}
	return in.list, notices
}
