package agent

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	values "amux/runtime/turn"
)

// content is what the driver reads of a content block in an agent's answer.
type content struct {
	Type, Text string
	// A picture or a sound has Data, in base64, and a link has only a URI.
	Data, MimeType, URI string
	Resource            struct{ URI, MimeType, Text, Blob string }
}

// words returns what the block adds to the reply's text.
func (c content) words() string {
	if c.Type == "resource_link" || c.Type == "image" && c.Data == "" && c.URI != "" {
		return " " + c.URI + " "
	}
	return c.Text
}

// file returns a SentFile for a block that holds one, a FileProblem if that cannot be delivered, and otherwise nil.
func (c content) file() values.Post {
	if c.Type == "" || c.Type == "text" || c.words() != "" {
		return nil
	}
	_, subtype, _ := strings.Cut(cmp.Or(c.MimeType, c.Resource.MimeType, "/bin"), "/")
	ending, _, _ := strings.Cut(subtype, "+")
	name := c.Type + "." + ending
	if address, err := url.Parse(cmp.Or(c.URI, c.Resource.URI)); err == nil && address.Path != "" {
		name = address.Path
	}
	name = values.FileName(name)
	data, err := base64.StdEncoding.DecodeString(cmp.Or(c.Data, c.Resource.Blob))
	switch data = append(data, c.Resource.Text...); {
	case err != nil || len(data) == 0:
		err = errors.New("the agent sent it empty, or in a form that amux cannot read")
	case len(data) > values.MaxFileBytes:
		err = fmt.Errorf("it is larger than %d MiB", values.MaxFileBytes>>20)
	default:
		return values.SentFile{Name: name, Data: data}
	}
	return values.FileProblem{Name: name, Kind: values.FileNotSent, Err: err}
}
