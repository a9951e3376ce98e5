package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Remote is somebody's repository.
type Remote struct {
	URL   string        // without a credential
	Login *url.Userinfo // what was typed in an http URL, if anything
	// Attended lets git and ssh ask for a password at this process's terminal.
	Attended bool
	// Progress is called with the number of objects that have arrived.
	Progress func(done, total int)
}

// repositoryVariables are left out of the environment, because they would point git at the
// repository that amux was started in.
var repositoryVariables = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG",
	"GIT_DEFAULT_HASH", "GIT_DIR", "GIT_GRAFT_FILE", "GIT_INDEX_FILE",
	"GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

var commitName = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

// Clone makes dir a bare copy whose HEAD is a branch, a tag or a commit of the remote. An empty
// ref is the default branch. For any other that the remote lacks, the error is ErrNoSuchRef.
func (g Git) Clone(ctx context.Context, remote Remote, ref, dir string) error {
	clone := func(options ...string) error {
		args := append([]string{"clone", "--bare", "--no-local", "--template=", "--progress"}, options...)
		_, err := g.connect(ctx, remote, append(args, "--", remote.URL, dir)...)
		return err
	}
	says := func(err error, text string) bool {
		failed, ok := errors.AsType[*Error](err)
		return ok && strings.Contains(failed.stderr, text)
	}
	options := []string{"--single-branch", "--no-tags"}
	if ref != "" {
		options = append(options, "--branch="+ref)
	}
	err := clone(append(options, "--depth=1")...)
	if says(err, "does not support shallow") {
		err = clone(options...) // a plain web server
	}
	if !says(err, "not found in upstream") {
		return err
	} else if !commitName.MatchString(ref) {
		return ErrNoSuchRef
	}
	if err := clone(); err != nil { // a server gives no commit by a shortened name, and some by no name at all
		return err
	}
	if _, err := g.Bare(dir).Run(ctx, nil, "update-ref", "--no-deref", "HEAD", ref+"^{commit}"); err != nil {
		return cmp.Or(context.Cause(ctx), ErrNoSuchRef)
	}
	return nil
}

// Refs returns the short names of the remote's branches and tags.
func (g Git) Refs(ctx context.Context, remote Remote) (names []string, err error) {
	out, err := g.connect(ctx, remote, "ls-remote", "--heads", "--tags", "--refs", "--", remote.URL)
	for line := range strings.Lines(out) {
		if parts := strings.SplitN(strings.TrimSpace(line), "/", 3); len(parts) == 3 { // "ID\trefs", its kind and its name
			names = append(names, parts[2])
		}
	}
	return names, err
}

var userinfo = regexp.MustCompile(`://[^/\s]*@`)

// loginSettings returns git settings that carry a URL's login, which keeps it out of git's
// arguments.
func (r Remote) loginSettings() []string {
	u, err := url.Parse(r.URL)
	if r.Login == nil || err != nil {
		return nil
	}
	site := u.Scheme + "://" + u.Host
	if _, ok := r.Login.Password(); !ok { // the user's credential helpers supply the password
		return []string{"url." + u.Scheme + "://" + r.Login.String() + "@" + u.Host + "/.insteadOf", site + "/"}
	}
	const answer = `!f() { printf 'username=%s\npassword=%s\n' "$AMUX_GIT_USERNAME" "$AMUX_GIT_PASSWORD"; }; f`
	return []string{"credential." + site + ".helper", "", "credential." + site + ".helper", answer}
}

// configured adds pairs of keys and values to the settings in the user's environment.
func (g Git) configured(settings ...string) Git {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // none if it is not set
	for pair := range slices.Chunk(settings, 2) {
		g = g.With(fmt.Sprint("GIT_CONFIG_KEY_", count), pair[0]).With(fmt.Sprint("GIT_CONFIG_VALUE_", count), pair[1])
		count++
	}
	return g.With("GIT_CONFIG_COUNT", strconv.Itoa(count))
}

// A progressFilter separates git's stderr into progress lines and messages.
type progressFilter struct {
	messages io.Writer
	progress func(done, total int)
	line     []byte
}

var (
	received = regexp.MustCompile(`^Receiving objects: +\d+% \((\d+)/(\d+)\)`)
	chatter  = regexp.MustCompile(`^(Cloning into|(remote: )?(\w+ (objects|deltas):|Total \d))`)
)

func (m *progressFilter) Write(p []byte) (int, error) {
	for _, b := range p {
		if m.line = append(m.line, b); b != '\r' && b != '\n' {
			continue
		}
		if counts := received.FindSubmatch(m.line); counts != nil {
			done, _ := strconv.Atoi(string(counts[1]))
			total, _ := strconv.Atoi(string(counts[2]))
			m.progress(done, total)
		} else if line := bytes.TrimSpace(m.line); len(line) > 0 && !chatter.Match(line) {
			fmt.Fprintf(m.messages, "%s\n", line)
		}
		m.line = m.line[:0]
	}
	return len(p), nil
}

// ErrNoSuchRef says that a remote answered, and lacks the ref that was asked for.
var ErrNoSuchRef = errors.New("the remote has no such ref")

// Branches returns the tip of each of the remote's branches, by its full ref.
func (g Git) Branches(ctx context.Context, remote Remote) (map[string]ID, error) {
	out, err := g.connect(ctx, remote, "ls-remote", "--heads", "--", remote.URL)
	if err != nil {
		return nil, err
	}
	tips := map[string]ID{}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if tips[ref], err = ParseID(id); err != nil {
			return nil, err
		}
	}
	return tips, nil
}

// Fetch brings the commits of a full ref into g's bare repository, and returns its tip. It
// checks each object, and moves no ref.
func (g Git) Fetch(ctx context.Context, remote Remote, ref string) (ID, error) {
	_, err := g.connect(ctx, remote, "fetch", "-q", "--no-tags", "--no-recurse-submodules",
		"--no-auto-gc", "--no-write-commit-graph", "--", remote.URL, ref)
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.stderr, "couldn't find remote ref") {
		return ID{}, ErrNoSuchRef
	} else if err != nil {
		return ID{}, err
	}
	fetched, err := os.ReadFile(filepath.Join(g.dir, "FETCH_HEAD"))
	if err != nil {
		return ID{}, err
	} else if len(fetched) == 0 { // git only warns of this
		return ID{}, errors.New("it is a shallow clone, which lacks part of its history")
	}
	tip, _, _ := strings.Cut(string(fetched), "\t")
	return ParseID(tip)
}

// Push moves a full ref of the remote to a commit, if the ref is still at from, which must be an
// ancestor of the commit. The zero ID stands for no ref. Without that condition, git would also
// accept a ref that has just been moved back, and give it again what was taken off it.
func (g Git) Push(ctx context.Context, remote Remote, from, commit ID, ref string) error {
	_, err := g.connect(ctx, remote, "push", "-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+from.String(), "--", remote.URL, commit.String()+":"+ref)
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.stderr, "[remote rejected]") &&
		!lostRace.MatchString(failed.stderr) {
		return &Rejection{failed.stderr}
	}
	return err
}

// lostRace is how a server rejects a push because another has just moved the ref.
var lostRace = regexp.MustCompile(`\[remote rejected\].*\((failed to (update|lock)|cannot lock|incorrect old value|reference already)`)

// A Rejection is a push that the server received, and declined. Its text is all that the server said.
type Rejection struct{ said string }

func (r *Rejection) Error() string { return r.said }

// Head returns the full ref of the remote's default branch, or "" if that has no commit.
func (g Git) Head(ctx context.Context, remote Remote) (string, error) {
	out, err := g.connect(ctx, remote, "ls-remote", "--symref", "--", remote.URL, "HEAD")
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == "ref:" && fields[2] == "HEAD" {
			return fields[1], err
		}
	}
	return "", err
}

// UnbornHead returns the short name of an empty remote's default branch, or main if its server does not say.
// Git learns that only by cloning, which makes dir.
func (g Git) UnbornHead(ctx context.Context, remote Remote, dir string) (string, error) {
	_, err := g.connect(ctx, remote, "-c", "init.defaultBranch=main", "clone", "-q", "--bare", "--no-local", "--template=",
		"--", remote.URL, dir)
	if err != nil {
		return "", err
	}
	head, err := g.Bare(dir).Line(ctx, nil, "symbolic-ref", "HEAD")
	return strings.TrimPrefix(head, "refs/heads/"), err
}
