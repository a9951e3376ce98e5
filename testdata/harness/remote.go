package harness

import (
	"path/filepath"
	"strings"
)

func init() {
	register("remote start|commits|follows|fails [ARG...]", 1, func(s *script, args []string) {
		repo := filepath.Join(s.work, "team.git")
		switch args[0] {
		case "start":
			s.git(s.origin(), "", "clone", "-q", "--bare", "--template=", s.origin(), repo)
			s.Setenv("REMOTE", repo)
		case "commits":
			message, edits := qualifier(args[1:], "saying", "Theirs")
			s.commitAs(repo, "Teammate <teammate@example.com>", s.unescape(message), s.edited(s.filesOf(repo), edits))
			s.Setenv("theirs", s.tipOf(repo))
		case "follows":
			s.eventually("the remote has main", func() bool { return s.tipOf(repo) == s.head() })
		case "fails":
			s.expectMatch(receive(s, s.terminal().unpushed, "the notice of a failed push"), args[1:])
		default:
			s.Fatalf("the remote cannot %s", args[0])
		}
	})
}

// tipOf returns the revision of repo's main, or "" if it has none.
func (s *script) tipOf(repo string) string {
	return strings.TrimSpace(s.git(repo, "", "for-each-ref", "--format=%(objectname)", "refs/heads/main"))
}
