package bot

import "amux/bridge"

// showExcerpt shows text from the library verbatim: in a card's code block, or else as a file.
// Plain text is the last resort, since platforms style some of it.
func (x *exchange) showExcerpt(e bridge.Event, excerpt bridge.Excerpt) error {
	var cards []Card
	if x.fitsVerbatim(excerpt.Body) {
		block := Part{Style: Code, Text: excerpt.Body}
		if excerpt.Diff {
			block.Style = Diff
		}
		cards = append(cards, newCard("", "", plain(excerpt.Title), block))
	}
	asFile := func() error {
		if err := x.out.asFile(excerpt.File, excerpt.Body)(); err != nil {
			return err
		}
		return x.out.say(excerpt.Title, e.Language)
	}
	return x.out.deliver(x.out.asCards(cards...), asFile, x.out.asText(e.Text))
}
