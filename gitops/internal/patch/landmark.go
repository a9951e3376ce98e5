package patch

import (
	"regexp"
	"strings"

	"amux/gitops/refusal"
)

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
		return refuse(refusal.BinaryPatch, "Patch line %d stands for a change to a binary file:\n%s\nA patch can change only text. Leave that file out.", s.next+1, clip(line))
	}
	return nil
}

// repeatsHeader reports whether the next line only names the file of the unified header that follows it.
func (s *splitter) repeatsHeader() bool {
	name, updates := strings.CutPrefix(s.line(s.next), "*** Update File: ")
	after := s.line(s.next + 1)
	return updates && (after == gitPrefix+"a/"+name+" b/"+name || s.atNames(s.next+1) && strings.TrimPrefix(after[len("--- "):], "a/") == name)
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
