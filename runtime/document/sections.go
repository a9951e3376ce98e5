package document

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// unreadPicture stands in a document's words for a picture.
const unreadPicture = "(a picture, not read)"

// section writes words under a heading, such as a page's number.
func section(out io.Writer, heading, words string) error {
	_, err := io.WriteString(out, strings.ReplaceAll("["+heading+"]\n"+strings.TrimRight(words, "\r\n")+"\n\n", "\x00", ""))
	return err
}

// numbered writes pages or slides.
type numbered struct {
	out      io.Writer
	unit     string
	count    int
	hasWords bool
	unread   []string
}

// add takes the next one. unread says that it shows something which its words lack.
func (n *numbered) add(words string, unread bool) error {
	n.count++
	heading := fmt.Sprint(n.unit, " ", n.count)
	if unread {
		n.unread = append(n.unread, heading)
	}
	if strings.TrimSpace(words) == "" {
		return nil
	}
	n.hasWords = true
	return section(n.out, heading, strings.TrimLeft(words, "\n"))
}

// end names those that were not read, and fails, unless none had any words.
func (n *numbered) end() error {
	if len(n.unread) == 0 || !n.hasWords {
		return nil
	}
	err := section(n.out, "Not read, as they are pictures or are broken", strings.Join(n.unread, ", "))
	return errors.Join(errors.New("a part of it was not read"), err)
}
