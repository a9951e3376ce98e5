package feishu

import (
	"amux/bridge"
	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
)

// showExcerpt shows text from the library verbatim: in a card's code block, or else as a file.
// Plain text is the last resort, since Feishu styles some of it.
func (x *exchange) showExcerpt(e bridge.Event) error {
	excerpt := e.Excerpt
	var cards []openapi.Content
	if len(excerpt.Body) < openapi.MaxCard && card.Verbatim(excerpt.Body) {
		block := card.Code(excerpt.Body)
		if excerpt.Diff {
			block = card.Diff(excerpt.Body)
		}
		cards = append(cards, card.New("", "", card.Plain(excerpt.Title), block))
	}
	asFile := func() error {
		if err := x.out.asFile(excerpt.File, excerpt.Body)(); err != nil {
			return err
		}
		return x.out.say(excerpt.Title, e.Language)
	}
	return deliver(x.out.asCards(cards...), asFile, x.out.asText(e.Text))
}
