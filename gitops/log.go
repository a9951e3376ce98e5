package gitops

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"amux/gitops/internal/git"
	"amux/skills"
)

const (
	// OperationTrailer says what a commit did.
	OperationTrailer = "Amux-Operation"
	// ApproverTrailer says who confirmed it.
	ApproverTrailer = "Amux-Approved-By"
)

// A Trailer is one "Key: Value" line at the end of a commit's message.
type Trailer struct{ Key, Value string }

// A Commit is one entry of the local Pack's history.
type Commit struct {
	Revision Revision
	Time     time.Time
	Subject  string
	Body     string // the first paragraph after the Subject, as one line
	Trailers []Trailer
}

// Trailer returns the first value of a key, or "".
func (c Commit) Trailer(key string) string {
	for _, trailer := range c.Trailers {
		if trailer.Key == key {
			return trailer.Value
		}
	}
	return ""
}

// A Query selects commits. Each field that is set narrows it.
type Query struct {
	From    Revision      // the newest to look at; main by default
	Since   Revision      // leaves out this one and those before it
	Units   []skills.Unit // those that change one of these
	Trailer *Trailer      // those that have this one
	Keys    []string      // those that have a trailer with one of these keys
	Limit   int
}

// Log returns commits of the local Pack, newest first. A pull is one commit, and no trailer
// comes from a commit that was pulled.
func (l *Library) Log(ctx context.Context, q Query) ([]Commit, error) {
	for _, revision := range []Revision{q.From, q.Since} {
		if tree, err := l.local.objects.TreeOf(revision.id()); err != nil {
			return nil, err
		} else if revision != "" && tree == (git.ID{}) {
			return nil, noRevision(revision)
		}
	}
	out, err := l.local.history().Run(ctx, nil, q.arguments()...)
	if err != nil {
		return nil, err
	}
	commits := parseCommits(strings.Split(string(out), "\x00"))
	if err := l.local.distrustStarted(ctx, commits); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(commits, func(c Commit) bool {
		return q.Trailer != nil &&
			!slices.Contains(c.Trailers, *q.Trailer)
	}), nil
}

// Held returns a test of whether any commit of the local Pack has had that content at a path of a Skill.
func (l *Library) Held(ctx context.Context) (func(path string, data []byte) bool, error) {
	out, err := l.local.git.Run(ctx, nil, "log", "-z", "--format=", "--raw", "--root", "--no-abbrev", "--no-renames",
		"--full-history", "--diff-merges=first-parent", mainRef, "--", "skills")
	held := map[[2]string]bool{}
	// Each record is ":MODE MODE ID ID STATUS", then the path.
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[2:] {
		held[[2]string{fields[1], strings.Fields(fields[0])[3]}] = true
	}
	return func(path string, data []byte) bool { return held[[2]string{path, git.BlobID(data).String()}] }, err
}

// commitFormat has git log print a Commit, as commitFields fields.
const commitFormat, commitFields = "%H%x00%ct%x00%s%x00%(trailers:only,unfold)%x00%b", 5

func parseCommits(fields []string) (commits []Commit) {
	for ; len(fields) >= commitFields; fields = fields[commitFields:] {
		commits = append(commits, parseCommit(fields))
	}
	return commits
}

func parseCommit(fields []string) Commit {
	commit := Commit{Revision: Revision(fields[0]), Time: parseTime(fields[1]),
		Subject: fields[2], Body: bodyOf(fields[4], fields[3] != "")}
	for line := range strings.Lines(fields[3]) {
		key, value, _ := strings.Cut(line, ":")
		commit.Trailers = append(commit.Trailers, Trailer{key, strings.TrimSpace(value)})
	}
	return commit
}

// parseTime reads a commit's date. One made by hand may have none, or one that JSON cannot hold,
// such as a count of milliseconds. Those read as the start of 1970, which is how git shows no date.
func parseTime(text string) time.Time {
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil || seconds < 0 || seconds >= time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).Unix() {
		seconds = 0
	}
	return time.Unix(seconds, 0)
}

var patternQuoter = strings.NewReplacer(`\`, `\\`, `.`, `\.`, `*`, `\*`, `[`, `\[`, `^`, `\^`, `$`, `\$`)

func (q Query) arguments() []string {
	args := []string{"log", "-z", "--first-parent", "--format=" + commitFormat, cmp.Or(string(q.From), mainRef)}
	if q.Since != "" {
		args = append(args, "^"+string(q.Since))
	}
	if q.Trailer != nil {
		args = append(args, "--basic-regexp", "--grep=^"+patternQuoter.Replace(q.Trailer.line())+"$")
	}
	for _, key := range q.Keys {
		args = append(args, "--basic-regexp", "--grep=^"+patternQuoter.Replace(key)+": ")
	}
	if q.Limit > 0 {
		args = append(args, fmt.Sprint("--max-count=", q.Limit))
	}
	args = append(args, "--")
	for _, unit := range q.Units {
		args = append(args, string(unit))
	}
	return args
}

// message formats a commit's message. Line breaks in the subject and the values are removed,
// so no text can forge a trailer. A trailer with no value is left out.
func message(subject string, trailers []Trailer) string {
	lines := []string{oneLine(subject), ""}
	for _, trailer := range trailers {
		if trailer.Value != "" {
			lines = append(lines, trailer.line())
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func (t Trailer) line() string { return t.Key + ": " + oneLine(t.Value) }

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"),
		func(r rune) bool { return r != ' ' && !unicode.IsGraphic(r) }), " ")
}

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
