package gitops

import (
	"regexp"
	"strings"
)

// special matches a line that git, or a search for trailers, could take for more than text:
// a trailer, a comment or scissors line, or the start of a patch.
var special = regexp.MustCompile(`^([\w-]+ *:|#|---)`)

// withBody puts body after a message's subject, as a paragraph of one line. It is indented if it looks special.
func withBody(message, body string) string {
	if body = oneLine(body); body == "" {
		return message
	} else if special.MatchString(body) {
		body = " " + body
	}
	return strings.Replace(message, "\n\n", "\n\n"+body+"\n\n", 1)
}

// bodyOf returns the first paragraph of what follows a subject, unless that is the trailers.
func bodyOf(text string, hasTrailers bool) string {
	first, _, more := strings.Cut(strings.TrimSpace(text), "\n\n")
	if hasTrailers && !more {
		return ""
	}
	return strings.Join(strings.Fields(first), " ")
}
