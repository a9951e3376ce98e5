package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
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
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DEFAULT_HASH", "GIT_DIR", "GIT_GRAFT_FILE", "GIT_INDEX_FILE",
	"GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

// Clone makes dir a bare copy of the remote's default branch. It is the one
// command that has the user's environment and settings, since those hold their
// credentials. With no checkout, no hook and no remote helper, nothing from the
// remote runs.
func (g Git) Clone(ctx context.Context, remote Remote, dir string) error {
	g.env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	g = g.With("LC_ALL", "C").With("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").With("GIT_NO_LAZY_FETCH", "1")
	g = g.configured(append(remote.loginSettings(), "core.hooksPath", os.DevNull)...)
	if password, ok := remote.Login.Password(); ok {
		g = g.With("AMUX_GIT_USERNAME", remote.Login.Username()).With("AMUX_GIT_PASSWORD", password)
	}
	if !remote.Attended {
		g = g.With("GIT_TERMINAL_PROMPT", "0")
	}
	g.adjust = func(c *exec.Cmd) {
		// Only the foreground process group may read the terminal. An unattended clone gets a new
		// session, which has no terminal, so it cannot hang at a prompt.
		c.SysProcAttr = &syscall.SysProcAttr{Setsid: !remote.Attended}
		c.Stderr = &progressFilter{messages: c.Stderr, progress: remote.Progress}
		c.WaitDelay = grace // ssh may leave a shared connection behind, holding stderr
	}
	clone := func(options ...string) error {
		args := append([]string{"clone", "--bare", "--single-branch", "--no-tags", "--no-local", "--template=", "--progress"}, options...)
		_, err := g.Run(ctx, nil, append(args, "--", remote.URL, dir)...)
		return err
	}
	err := clone("--depth=1")
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.stderr, "does not support shallow") {
		err = clone() // a plain web server
	}
	failed, ok := errors.AsType[*Error](err)
	if ok && errors.Is(failed.cause, exec.ErrWaitDelay) {
		return nil
	} else if ok {
		failed.stderr = userinfo.ReplaceAllString(failed.stderr, "://")
	}
	return err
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
