package patch

import (
	"regexp"
	"slices"
	"strings"

	"amux/gitops/refusal"
)

// A splitter cuts a patch into parts and hunks. A hunk gets every line up to the next header,
// whatever its counts say. Which of those lines belong to the edit is decided later, when the
// file has been read.
type splitter struct {
	lines []string
	next  int // index of the first line not yet taken
	parts []part
	hunks int
	fence string // the code fence that is open

	spacedBlanks bool
}

func split(text string) ([]part, error) {
	text, terminated := strings.CutSuffix(text, "\n")
	s := &splitter{lines: strings.Split(text, "\n")}
	s.spacedBlanks = slices.ContainsFunc(s.lines, func(line string) bool { return isPrefixed(line) && trimEnd(line) == "" })
	prose, err := s.preamble()
	if err != nil {
		return nil, err
	}
	for s.next < len(s.lines) {
		if err := s.part(); err != nil {
			return nil, err
		}
	}
	s.parts[0].fixes.addIf(prose, fixProse)
	return s.parts, s.finish(terminated)
}

// line returns "" past the end.
func (s *splitter) line(i int) string {
	if i >= len(s.lines) {
		return ""
	}
	return s.lines[i]
}

// preamble skips the text before the first header, and reports whether any of it was not
// blank.
func (s *splitter) preamble() (prose bool, err error) {
	stray := -1
	for ; s.next < len(s.lines) && !s.atHeader() && !s.atNames(s.next); s.next++ {
		line := s.lines[s.next]
		if err := s.checkDialect(); err != nil {
			return false, err
		}
		if stray < 0 && (strings.HasPrefix(line, "+") || isHunkHeader(line)) {
			stray = s.next
		}
		s.trackFence(line)
		prose = prose || !isEmpty(line)
	}
	switch {
	case stray >= 0:
		return false, badPatch("Patch line %d comes before any file header:\n%s\n%s", stray+1, clip(s.lines[stray]), format)
	case s.next == len(s.lines):
		return false, badPatch("The text names no file to change. Headers start in the first column.\n%s", format)
	}
	return prose, nil
}

// part takes one file's header and hunks.
func (s *splitter) part() error {
	if len(s.parts) == maxFiles {
		return tooLarge("names more than %d files", maxFiles)
	}
	previous := s.lastHunk()
	if previous != nil && s.fence == "" && !previous.endsEnvelope() {
		previous.closer = -1 // the patch goes on, so that fence did not close it
	}
	mayBeContent := previous != nil && s.atNames(s.next) && previous.closer < 0

	h, err := s.header()
	if err != nil {
		return err
	}
	p, err := h.resolve()
	if err != nil {
		return err
	}
	p.mayBeContent = mayBeContent
	if err := s.gap(&p); err != nil {
		return err
	}
	for isHunkHeader(s.line(s.next)) {
		if err := s.hunk(&p, h.fromGit()); err != nil {
			return err
		}
	}
	if len(p.hunks) == 0 && h.promisesHunks(p) {
		return p.refuse("the header has no hunk. Send its hunks, or leave the header out.")
	}
	p.fixes.addIf(len(p.hunks) > 0 && !h.has(oldName), fixHeader)
	s.parts = append(s.parts, p)
	return nil
}

// gap skips the lines between a header and the next hunk or header. They may be prose only if
// the header needs no hunk, as with a rename.
func (s *splitter) gap(p *part) error {
	first, prose, stray := s.next, -1, false
	for ; s.next < len(s.lines) && !isHunkHeader(s.lines[s.next]) && !s.atHeader() && !s.atNames(s.next); s.next++ {
		line := s.lines[s.next]
		if isEmpty(line) {
			continue
		}
		if envelopeStart.MatchString(line) {
			p.fixes.add(fixProse)
			continue
		}
		if err := s.checkDialect(); err != nil {
			return err
		}
		if prose < 0 {
			prose = s.next
		}
		closes := s.trackFence(line)
		stray = stray || s.next == first && !closes || isChange(line) && !isBullet(line)
	}
	if stray || prose >= 0 && isHunkHeader(s.line(s.next)) {
		return p.refuse("patch line %d follows the header, but is in no hunk:\n%s\nA hunk starts with an @@ line.\n%s",
			prose+1, clip(s.lines[prose]), format)
	}
	p.fixes.addIf(prose >= 0, fixProse)
	return nil
}

// hunk takes an @@ line and all that follows it, up to the next header.
func (s *splitter) hunk(p *part, fromGit bool) error {
	if s.hunks++; s.hunks > maxHunks {
		return tooLarge("has more than %d hunks", maxHunks)
	}
	h := newHunk(p.to, len(p.hunks)+1, s.next+1, s.lines[s.next])
	s.next++
	first := s.next
	var seen lineCounts
	for ; s.next < len(s.lines) && !isHunkHeader(s.lines[s.next]) && !s.atHeader(); s.next++ {
		// Git's own counts are right, and it never leaves out "diff --git".
		counted := fromGit && h.meets(lineCounts{seen.old + 1, seen.new + 1})
		if !counted && s.atNextFile() {
			break
		}
		line := s.lines[s.next]
		if isPrefixed(line) && line[0] != '-' && h.meets(seen) && envelopeEnd.MatchString(line[1:]) {
			line = line[1:] // the counts leave no room for it, so it got its prefix by habit
			s.lines[s.next] = line
		}
		if isPrefixed(line) {
			seen.count(line[0])
			continue
		}
		if err := s.checkDialect(); err != nil {
			return err
		}
		if s.trackFence(line) && h.closer < 0 && (s.line(s.next+1) != line || envelopeEnd.MatchString(line)) {
			h.closer = s.next - first
		}
	}
	h.lines = s.lines[first:s.next]
	h.spacedBlanks = s.spacedBlanks
	h.followed = isHunkHeader(s.line(s.next))
	p.hunks = append(p.hunks, h)
	return nil
}

// finish records how the text ends, which later shows whether the patch was cut off.
func (s *splitter) finish(terminated bool) error {
	last := s.lines[len(s.lines)-1]
	if !terminated && strings.HasPrefix(gitPrefix, last) || last == "@" {
		return badPatch("The patch stops in the middle of a header, at line %d, so it looks cut off. Send all of it.", len(s.lines))
	}
	s.parts[len(s.parts)-1].fixes.addIf(!terminated, fixFinalLF)
	if h := s.lastHunk(); h != nil {
		if !terminated && last == "+" && !h.numbered {
			return h.refuse(`it has no counts and stops right after a "+", so the patch looks cut off. ` +
				`Send all of it, and end it with a newline.`)
		}
		if !terminated && s.lostCR() {
			return h.refuse("its lines end in CRLF, but the last has no line ending at all, so the patch looks cut off. " +
				"Send all of it, and end it with a newline.")
		}
		h.final = true
		h.abrupt = !terminated && isChange(last) || s.fence != ""
		if s.fence != "" {
			h.closer = -1 // one fence too many: the first may belong to the file
		}
	}
	return nil
}

// lostCR reports whether the last line is an added line with no CR although the line before it
// has one. That happens when trailing white space is trimmed from a patch.
func (s *splitter) lostCR() bool {
	last, before := s.lines[len(s.lines)-1], len(s.lines)-2
	if before > 0 && isHunkHeader(s.lines[before]) {
		before--
	}
	return strings.HasPrefix(last, "+") && !strings.HasSuffix(last, "\r") && strings.HasSuffix(s.lines[before], "\r")
}

// lastHunk returns the last hunk of the last part, if it has one.
func (s *splitter) lastHunk() *hunk {
	if len(s.parts) == 0 {
		return nil
	}
	hunks := s.parts[len(s.parts)-1].hunks
	if len(hunks) == 0 {
		return nil
	}
	return &hunks[len(hunks)-1]
}

var (
	otherDialect = regexp.MustCompile(`^(\*\*\* \d+(,\d+)? \*\*\*\*|(<{5,}|>{5,}) ?(SEARCH|REPLACE)|diff --(cc|combined) |@@@ )`)
	// Some models wrap a unified diff in the markers of another format. With no envelopeHeader, these are only a fence.
	envelopeHeader = regexp.MustCompile(`^\*\*\* ((Add|Update|Delete) File|Move to):`)
	envelopeStart  = regexp.MustCompile(`^\*\*\* ?(?i:begin patch)[ *\r]*$`)
	envelopeEnd    = regexp.MustCompile(`^\*\*\* ?(?i:end (of )?(patch|file))[ *\r]*$`)
	binaryMarker   = regexp.MustCompile(`^(GIT binary patch|Binary files? .* differs?)\s*$`)
)

// atHeader reports whether the next line can only be part of a header.
func (s *splitter) atHeader() bool {
	line := s.line(s.next)
	key, _ := headerField(line)
	return key != "" || strings.HasPrefix(line, "diff -") && s.atNames(s.next+1)
}

func (s *splitter) atNames(i int) bool {
	return strings.HasPrefix(s.line(i), "--- ") && strings.HasPrefix(s.line(i+1), "+++ ")
}

// atNextFile reports whether, inside a hunk, the next two lines read better as
// a header than as a removed "-- x" and an added "++ y".
func (s *splitter) atNextFile() bool {
	if !s.atNames(s.next) {
		return false
	}
	after := s.next + 2
	for after < len(s.lines) && isEmpty(s.lines[after]) {
		after++
	}
	return isHunkHeader(s.line(after)) && lookLikeNames(s.lines[s.next][4:], s.lines[s.next+1][4:])
}

// checkDialect refuses the next line if it is from something other than a
// unified diff of text.
func (s *splitter) checkDialect() error {
	switch line := s.lines[s.next]; {
	case envelopeHeader.MatchString(line) && !s.repeatsHeader(): // not quoted: a model that reads the marker writes it again
		return badPatch("Patch line %d names a file in a format that is not accepted.\n%s", s.next+1, format)
	case otherDialect.MatchString(line):
		return badPatch("Patch line %d is in a format that is not accepted:\n%s\n%s", s.next+1, clip(line), format)
	case strings.HasPrefix(line, "\x1b["):
		return badPatch("Patch line %d starts with a terminal's colour code. Write the patch with git diff --no-color.", s.next+1)
	case binaryMarker.MatchString(line):
		return refuse(refusal.BinaryPatch,
			"Patch line %d stands for a change to a binary file:\n%s\nA patch can change only text. Leave that file out.",
			s.next+1, clip(line))
	}
	return nil
}

// repeatsHeader reports whether the next line only names the file of the unified header that follows it.
func (s *splitter) repeatsHeader() bool {
	name, updates := strings.CutPrefix(s.line(s.next), "*** Update File: ")
	after := s.line(s.next + 1)
	return updates && (after == gitPrefix+"a/"+name+" b/"+name ||
		s.atNames(s.next+1) && strings.TrimPrefix(after[len("--- "):], "a/") == name)
}

// trackFence follows Markdown's code fences, and reports whether line closes one, or an envelope.
func (s *splitter) trackFence(line string) bool {
	if envelopeEnd.MatchString(line) {
		return true
	}
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return false
	}
	info := strings.TrimLeft(line, line[:1])
	if s.fence == "" {
		s.fence = line[:len(line)-len(info)]
		return false
	}
	if !strings.HasPrefix(line, s.fence) || trimEnd(info) != "" {
		return false
	}
	s.fence = ""
	return true
}
