package mcp

import (
	"fmt"
	"hash/crc32"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/skills"
)

// A page is as much of a Reading as fits in one result.
type page struct {
	Base    gitops.Revision  `json:"base_revision"`
	Next    string           `json:"next_cursor,omitempty"`
	Experts []experts.Expert `json:"experts,omitzero"`
	Skills  []skills.Name    `json:"skills,omitzero"`
	Files   []filePart       `json:"files,omitzero"`
	// Missing has the paths that were asked for and do not exist.
	Missing []string `json:"missing,omitempty"`
	// Truncated says what a search left out, and how to narrow it.
	Truncated string          `json:"truncated,omitempty"`
	Matches   []experts.Match `json:"matches,omitzero"`

	Provenance experts.Provenance `json:"provenance,omitempty"`
	Guide      string             `json:"how_to_patch,omitempty"`
}

type filePart struct {
	Path    string  `json:"path"`
	Size    int     `json:"size"`
	Binary  bool    `json:"binary"`
	Offset  int     `json:"offset"` // in bytes
	Content *string `json:"content,omitempty"`
}

const (
	// pageRoom is what a page has left for its items.
	pageRoom = maxResult - 2000
	// maxDescription keeps any one expert from filling a page of the catalog.
	maxDescription = 4000
)

func newPage(reading experts.Reading, at cursor, guide string) (page, error) {
	at.revisions = reading.At
	p := page{Base: reading.At.Local, Provenance: reading.Provenance, Guide: guide}
	if p.Missing = leading(reading.Missing, pageRoom/4); len(p.Missing) < len(reading.Missing) {
		return p, refusal.New(refusal.NotFound,
			"%d of these paths do not exist. Read without paths to see which files there are.", len(reading.Missing))
	}
	room := pageRoom - len(encode(p.Missing)) - len(encode(guide))
	if reading.Matches != nil {
		p.addMatches(*reading.Matches, room)
		return p, nil
	}
	items := len(reading.Experts) + len(reading.Skills) + len(reading.Files)
	if at.item > items {
		return p, errBadCursor
	}
	if reading.Files == nil {
		at = p.addCatalog(reading, at, room)
	} else {
		var err error
		if at, err = p.addFiles(reading.Files, at, room); err != nil {
			return p, err
		}
	}
	if at.item < items {
		p.Next = at.String()
	}
	return p, nil
}

func (p *page) addCatalog(reading experts.Reading, at cursor, room int) cursor {
	experts := reading.Experts[min(at.item, len(reading.Experts)):]
	for i := range experts {
		if len(experts[i].Description) > maxDescription {
			experts[i].Description = prefix(experts[i].Description, maxDescription) + "…"
		}
	}
	p.Experts, p.Skills = leading(experts, room), []skills.Name{}
	at.item += len(p.Experts)
	if at.item >= len(reading.Experts) {
		p.Skills = leading(reading.Skills[at.item-len(reading.Experts):], room-len(encode(p.Experts)))
		at.item += len(p.Skills)
	}
	return at
}

// addFiles splits a file only if it is too long for a page of its own.
func (p *page) addFiles(files []experts.Entry, at cursor, room int) (cursor, error) {
	p.Files = []filePart{}
	for ; at.item < len(files); at.item, at.offset = at.item+1, 0 {
		entry := files[at.item]
		data, err := entry.Read()
		if err != nil {
			return at, err
		} else if at.offset > len(data) {
			return at, errBadCursor
		}
		part := filePart{Path: entry.Path, Size: len(data), Binary: !skills.IsText(data), Offset: at.offset}
		var rest, content string
		if entry.Wanted && !part.Binary {
			rest, part.Content = string(data[at.offset:]), &content
		}
		content = wholeLines(rest, room-len(encode(part)))
		room -= len(encode(part)) + 1
		if (room < 0 || content != rest) && len(p.Files) > 0 {
			break
		}
		p.Files = append(p.Files, part)
		if content != rest {
			at.offset += len(content)
			break
		}
	}
	return at, nil
}

// A cursor is where a page begins.
type cursor struct {
	revisions    experts.Revisions
	item, offset int
	arguments    uint32 // a checksum, which catches a cursor that is sent with another read
}

const cursorFormat = "%40s.%40s.%d.%d.%x"

var errBadCursor = refusal.New(refusal.InvalidRequest,
	"This cursor is not from this read. Copy next_cursor exactly and keep the other arguments, or start again without it.")

func (c cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.revisions.Local, c.revisions.Builtin, c.item, c.offset, c.arguments)
}

// parseCursor returns the start of the read if text is empty.
func parseCursor(text string, s experts.Selection) (cursor, error) {
	arguments := crc32.ChecksumIEEE(fmt.Append(nil, s.Action, s.Target, s.Also, s.Source, s.Paths, s.Revision))
	c := cursor{arguments: arguments}
	if text == "" {
		return c, nil
	}
	_, err := fmt.Sscanf(text, cursorFormat, &c.revisions.Local, &c.revisions.Builtin, &c.item, &c.offset, &c.arguments)
	if err != nil || c.arguments != arguments || c.item < 0 || c.offset < 0 {
		return c, errBadCursor
	}
	return c, nil
}

// maxUsers keeps a Skill that very many experts use from filling a result.
const maxUsers = 50

// addMatches adds as many as fit, and says what it left out.
func (p *page) addMatches(matches experts.Matches, room int) {
	var usersCut bool
	for i, match := range matches.Found {
		usersCut = usersCut || len(match.Experts) > maxUsers
		matches.Found[i].Experts = match.Experts[:min(maxUsers, len(match.Experts))]
	}
	p.Matches = leading(matches.Found, room)
	if matches.More || len(p.Matches) < len(matches.Found) {
		p.Truncated = fmt.Sprintf("These are only the first %d matches. "+
			"To narrow the search, give a longer query, a target_ref or paths.", len(p.Matches))
	} else if usersCut {
		p.Truncated = fmt.Sprintf("A match lists only the first %d of its experts.", maxUsers)
	}
}
