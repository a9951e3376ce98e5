package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"amux/gitops/refusal"
)

// How long a Job may run, in seconds.
const (
	DefaultTimeout = 50 // below the minute after which some agents give up on a tool
	MaxTimeout     = 600
)

// maxOutputBytes is how much of each stream is kept: half from its start, and half from its end.
const maxOutputBytes = 30_000

// Omission stands where the middle of a stream was left out.
const Omission = "\n[... left out ...]\n"

// A Job is a Command that runs to its end, for its output.
type Job struct {
	Command
	Stdin   string
	Timeout float64 // in seconds; zero is DefaultTimeout
	Masker  Masker
}

// A Result is how a Job ended. Its text is masked, and is valid UTF-8.
type Result struct {
	ExitCode  int    `json:"exit_code"` // 128 plus the signal, if one ended it
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
	TimedOut  bool   `json:"timed_out"`
}

// Run runs a Job confined, and ends whatever it has started. A Job that fails
// or times out has a Result; an error means that it never began, or that ctx ended.
func (s Sandbox) Run(ctx context.Context, job Job) (Result, error) {
	if job.Timeout == 0 {
		job.Timeout = DefaultTimeout
	} else if job.Timeout < 0 || job.Timeout > MaxTimeout {
		return Result{}, refusal.New(refusal.InvalidRequest, "timeout_s must be above 0 and at most %d; split work that takes longer",
			MaxTimeout)
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(job.Timeout*float64(time.Second)))
	defer cancel()
	cmd, err := s.Command(limited, job.Command)
	if err != nil {
		return Result{}, err
	}
	var stdout, stderr output
	maskedOut, maskedErr := job.Masker.Writer(&stdout), job.Masker.Writer(&stderr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(job.Stdin), maskedOut, maskedErr
	if err := cmd.Start(); errors.Is(err, syscall.E2BIG) {
		return Result{}, refusal.New(refusal.TooLarge,
			"the arguments are too long for a command line; pass long text in a file or on standard input")
	} else if err != nil {
		return Result{}, err
	}
	_ = cmd.Wait() // ProcessState says how it ended
	_ = killGroup(cmd)
	if err := errors.Join(context.Cause(ctx), maskedOut.Close(), maskedErr.Close()); err != nil {
		return Result{}, err
	}
	result := Result{
		ExitCode: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String(),
		Truncated: stdout.truncated() || stderr.truncated(),
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.ExitCode = 128 + int(status.Signal())
	}
	result.TimedOut = limited.Err() != nil && result.ExitCode != 0
	return result, nil
}

func killGroup(cmd *exec.Cmd) error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// An output keeps the start and the end of a stream of any length.
type output struct {
	head, tail []byte
	written    int64
}

func (o *output) Write(p []byte) (int, error) {
	const half = maxOutputBytes / 2
	o.written += int64(len(p))
	n := min(len(p), half-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	o.tail = o.tail[:copy(o.tail, o.tail[max(0, len(o.tail)-half):])]
	return len(p), nil
}

func (o *output) truncated() bool { return o.written > maxOutputBytes }

func (o *output) String() string {
	gap := ""
	if o.truncated() {
		gap = Omission
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "\uFFFD")
}

var (
	localeVariables = []string{"LANG", "LANGUAGE", "TZ"} // and LC_*
	proxyVariables  = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
)

// Environment makes a home and a temporary folder in private, which the Command
// must be allowed to write, and returns the variables that name them. Of amux's own
// it adds only PATH, the locale, the time zone and, with a network, the proxies and certificates.
func Environment(private string, network bool) ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		isLocale := slices.Contains(localeVariables, name) || strings.HasPrefix(name, "LC_")
		isProxy := slices.Contains(proxyVariables, strings.ToUpper(name))
		return !isLocale && (!network || !isProxy)
	})
	if network {
		for name, paths := range certificates() {
			env = append(env, name+"="+strings.Join(paths, string(filepath.ListSeparator)))
		}
	}
	path := strings.Join(searchPath(os.Environ()), string(filepath.ListSeparator))
	home, temporary := filepath.Join(private, "home"), filepath.Join(private, "tmp")
	return append(env, "PATH="+path, "HOME="+home, "TMPDIR="+temporary), errors.Join(mkdir(home), mkdir(temporary))
}

// certificateVariables name the authorities to trust, such as that of a company's proxy.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
}

// certificates returns the absolute paths in each of those variables that amux has.
func certificates() map[string][]string {
	named := map[string][]string{}
	for _, name := range certificateVariables {
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			if absolute, err := filepath.Abs(path); err == nil && path != "" {
				named[name] = append(named[name], absolute)
			}
		}
	}
	return named
}

// mkdir accepts whatever is there already, since that is the last command's to arrange.
func mkdir(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	return os.MkdirAll(dir, 0o700)
}

// RemoveTree also removes folders that a process left closed or read-only, as Go's module cache is.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what stays in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
