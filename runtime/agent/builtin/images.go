package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// Only the latest pictures of a conversation are sent to the model, and they are
// held in memory alone. So neither a request nor the stored conversation grows with them.

// text returns m's content, with a line for the pictures that it had and has no longer.
func (m message) text() string {
	if m.ImageCount == 0 || len(m.images) > 0 {
		return m.Content
	}
	return fmt.Sprintf("%s\n\n[amux] Pictures attached to this message: %d. They are not available to you; if you need them, say so.", m.Content, m.ImageCount)
}

// chatContent is m's content for the chat API.
func (m message) chatContent() any {
	if len(m.images) == 0 {
		return m.text()
	}
	parts := []fields{newItem("text").with("text", m.Content)}
	for _, url := range m.images {
		parts = append(parts, newItem("image_url").with("image_url", fields{"url": encode(url)}))
	}
	return parts
}

// inputContent is m's content for the Responses API.
func (m message) inputContent() any {
	if len(m.images) == 0 {
		return m.text()
	}
	parts := []fields{newItem("input_text").with("text", m.Content)}
	for _, url := range m.images {
		parts = append(parts, newItem("input_image").with("image_url", url).with("detail", "auto"))
	}
	return parts
}

func hasImages(messages []message) bool {
	return slices.ContainsFunc(messages, func(m message) bool { return len(m.images) > 0 })
}

func (h *history) dropImages() {
	for i := range h.messages {
		h.messages[i].images = nil
	}
}

var saysImages = regexp.MustCompile(`(?i)image|vision|multimodal`)

// mayBeAboutImages reports whether a request might succeed without its pictures.
// Endpoints refuse them with 400, 404, 413 or 500, and not all of them say why.
func mayBeAboutImages(err error) bool {
	fault, ok := errors.AsType[*fault](err)
	return ok && (fault.rejected || saysImages.MatchString(fault.problem))
}
