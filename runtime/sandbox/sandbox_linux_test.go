package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"amux/gitops/refusal"
)

// A rig is a user's home, with amux's home and a workspace in it. Each has a file called notes.
type rig struct {
	testing.TB
	Sandbox
	user, work string
}

func newRig(t testing.TB) *rig {
	if err := thisSystem().check(); err != nil {
		t.Skip(err)
	}
	user := resolve(t.TempDir())[0]
	t.Setenv("HOME", user)
	t.Setenv("PATH", "/usr/bin:/bin")
	r := &rig{TB: t, Sandbox: Sandbox{Home: user + "/.amux"}, user: user, work: user + "/work"}
	for _, dir := range []string{r.Home, r.work, user} {
		r.write(dir+"/notes", "mine\n")
	}
	return r
}

func (r *rig) write(path, text string) {
	r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) sh(script string) Command {
	private := r.TempDir()
	env, err := Environment(private, false)
	r.must(err)
	return Command{Args: []string{"sh", "-c", script}, Dir: r.work, Env: env, Write: []string{private, r.work}}
}

func (r *rig) run(job Job) Result {
	r.Helper()
	result, err := r.Run(r.Context(), job)
	r.must(err)
	return result
}

func (r *rig) want(script, stdout string) {
	r.Helper()
	if got := r.run(Job{Command: r.sh(script)}); got.Stdout != stdout {
		r.Errorf("%s: got %+v, want %q", script, got, stdout)
	}
}

func TestAJobGetsItsInputAndGivesItsOutput(t *testing.T) {
	r := newRig(t)
	job := Job{Command: r.sh(`cat; echo "$0" >/dev/stderr; exit 3`), Stdin: "in 键"}
	job.Args = append(job.Args, "$(no); *")
	if got, want := r.run(job), (Result{ExitCode: 3, Stdout: "in 键", Stderr: "$(no); *\n"}); got != want {
		t.Errorf("got %+v", got)
	}
	if got := r.run(Job{Command: r.sh(`kill -s SEGV $$`)}); got.ExitCode != 128+11 {
		t.Errorf("got %+v", got)
	}
	r.want(`mkdir a && cp notes "$HOME" && mv "$HOME/notes" a && rm "$(mktemp)" && cat a/notes`, "mine\n")
}

func TestAFloodKeepsItsStartAndEndAndNoSecret(t *testing.T) {
	r := newRig(t)
	got := r.run(Job{
		Command: r.sh(`echo first; yes hush-hush | head -n 300000; printf '\377last'`),
		Masker:  NewMasker(map[string]string{"A": "hush-hush"}),
	})
	if !got.Truncated || !strings.HasPrefix(got.Stdout, "first\n<secret A>\n") || !strings.HasSuffix(got.Stdout, "\uFFFDlast") ||
		!strings.Contains(got.Stdout, Omission) || strings.Contains(got.Stdout, "h") || len(got.Stdout) > maxOutputBytes+100 {
		t.Errorf("got %d bytes: %.100q", len(got.Stdout), got.Stdout)
	}
}

// daemon leaves its process group and its environment behind, and prints its id once it has.
const daemon = `(env -i setsid sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1' &) | head -n 1;`

func wantGone(t *testing.T, pid string) {
	t.Helper()
	id, err := strconv.Atoi(strings.TrimSpace(pid))
	if err != nil {
		t.Fatal(err)
	}
	if syscall.Kill(id, 0) == nil {
		_ = syscall.Kill(id, syscall.SIGKILL)
		t.Error("a process was left behind")
	}
}

func TestNoProcessOutlivesItsCommand(t *testing.T) {
	r := newRig(t)
	wantGone(t, r.run(Job{Command: r.sh(daemon)}).Stdout)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cmd, err := r.Command(ctx, r.sh(`trap '' TERM;`+daemon+`sleep 600`))
	r.must(err)
	stdout, err := cmd.StdoutPipe()
	r.must(errors.Join(err, cmd.Start()))
	pid, _ := bufio.NewReader(stdout).ReadString('\n')
	stop()
	_ = cmd.Wait()
	wantGone(t, pid)

	if got := r.run(Job{Command: r.sh(`sleep 600`), Timeout: 0.2}); !got.TimedOut || got.ExitCode == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestWhatCannotRunIsExplained(t *testing.T) {
	r := newRig(t)
	if _, err := r.Run(t.Context(), Job{Command: Command{Args: []string{"lost-program"}}}); !errors.Is(err, exec.ErrNotFound) {
		t.Error(err)
	}
	if _, err := r.Run(t.Context(), Job{Command: r.sh(""), Timeout: MaxTimeout + 1}); !refusal.Is(err, refusal.InvalidRequest) {
		t.Error(err)
	}
	if _, err := r.Run(t.Context(), Job{Command: r.sh(strings.Repeat("x", 4<<20))}); !refusal.Is(err, refusal.TooLarge) {
		t.Error(err)
	}
	r.write(r.user+"/program", "#!/bin/sh\n")
	outside := Command{Args: []string{r.user + "/program"}}
	if got := r.run(Job{Command: outside}); got.ExitCode != 126 || !strings.Contains(got.Stderr, "sandbox.read") {
		t.Errorf("got %+v", got)
	}
	if outside.Read = ProgramFiles(outside.Args); r.run(Job{Command: outside}).ExitCode != 0 {
		t.Error("ProgramFiles did not grant the program")
	}
}

func TestAGrantThatContainsTheHomeIsRefused(t *testing.T) {
	r := newRig(t)
	link := t.TempDir() + "/link"
	r.must(os.Symlink(r.Home, link))
	for _, path := range []string{r.Home, r.user, "/", link, r.work + "/.."} {
		for _, s := range []Sandbox{{r.Home, Config{Read: []string{path}}}, {r.Home, Config{Write: []string{path}}}, {link, Config{Read: []string{path}}}} {
			if _, err := s.Command(t.Context(), Command{Args: []string{"/bin/true"}}); !refusal.Is(err, refusal.NoSandbox) {
				t.Errorf("%+v: got %v", s, err)
			}
		}
	}
	r.Config = Config{Read: []string{"~/"}, Required: new(false)}
	r.want("cat ../.amux/notes; echo more >>../notes; cat ../notes", "mine\nmine\n")
}

func TestWithoutLandlockNothingRunsUnlessTheConfigSaysSo(t *testing.T) {
	r := newRig(t)
	if _, err := r.command(t.Context(), r.sh("true"), system{}); !refusal.Is(err, refusal.NoSandbox) {
		t.Error(err)
	}
	r.Config.Required = new(false)
	cmd, err := r.command(t.Context(), r.sh("cat ../notes"), system{})
	r.must(err)
	if out, err := cmd.Output(); string(out) != "mine\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestOnlyAFewVariablesAreInherited(t *testing.T) {
	r := newRig(t)
	for name, value := range map[string]string{"PATH": ".:/usr/bin::/bin", "LC_TIME": "C", "TZ": "UTC", "https_proxy": "p", "KEY": "k"} {
		t.Setenv(name, value)
	}
	const show = `echo "$PATH $LC_TIME $TZ $https_proxy $KEY"`
	r.want(show, "/usr/bin:/bin C UTC  \n")
	c := r.sh(show)
	c.Env, _ = Environment(t.TempDir(), true)
	if got := r.run(Job{Command: c}); got.Stdout != "/usr/bin:/bin C UTC p \n" {
		t.Errorf("got %+v", got)
	}
}

func TestToolsOnPathRunAndGrantLittleElse(t *testing.T) {
	r := newRig(t)
	r.write(r.user+"/.cargo/bin/tool", "#!/bin/sh\ncat \"${0%/*}/../lib/data\"\n")
	for _, file := range []string{".cargo/lib/data", ".cargo/credentials", ".local/bin/x", ".local/share/login", "bin/x", "private/key"} {
		r.write(r.user+"/"+file, file+"\n")
	}
	t.Setenv("PATH", strings.ReplaceAll("~/.cargo/bin:~/.local/bin:~/bin:~:~/.amux:~/work/bin:/usr/bin:/bin", "~", r.user))
	r.Config.Read = []string{r.work + "/lent"}
	r.want("mkdir bin; ln -s ../private lib; ln -s ../private lent", "")
	r.want("tool; cd ..; cat .cargo/credentials .local/share/login notes .amux/notes private/key", ".cargo/lib/data\n")
}

// Root can list any folder, so this bites in the run as a plain user.
func TestAToolRunsFromAFolderThatCannotBeListed(t *testing.T) {
	r := newRig(t)
	prefix := r.user + "/kit"
	r.write(prefix+"/bin/tool", "#!/bin/sh\ncat \"${0%/*}/../lib/data\"\n")
	r.write(prefix+"/lib/data", "data\n")
	r.must(os.Chmod(prefix, 0o100))
	t.Cleanup(func() { r.must(os.Chmod(prefix, 0o700)) })
	t.Setenv("PATH", prefix+"/bin:/usr/bin:/bin")
	r.want("tool", "data\n")
}

func TestPrivateSettingsAreLeftOut(t *testing.T) {
	r := newRig(t)
	for file, mode := range map[string]os.FileMode{"etc/hosts": 0o644, "etc/amux.env": 0o600, "etc/ssl/certs/ca": 0o644, "etc/ssl/key": 0o640} {
		r.write(r.user+"/"+file, "")
		r.must(os.Chmod(r.user+"/"+file, mode))
	}
	t.Chdir(r.user)
	r.must(errors.Join(os.Chmod("etc", 0o755), os.Chmod("etc/ssl", 0o755), os.Chmod("etc/ssl/certs", 0o755), os.Symlink("amux.env", "etc/link")))
	if got, _ := publicParts("etc"); strings.Join(got, " ") != "etc/hosts etc/ssl/certs" {
		t.Errorf("got %q", got)
	}
}

func TestCertificatesComeWithANetworkAndExposeNoHome(t *testing.T) {
	r := newRig(t)
	r.write(r.user+"/company/roots.pem", "roots\n")
	t.Chdir(r.user)
	t.Setenv("SSL_CERT_FILE", "company/roots.pem")
	t.Setenv("SSL_CERT_DIR", r.user+":"+r.Home)
	for network, want := range map[bool]string{true: "roots\nroots\n", false: ""} {
		c := r.sh(`cat "$SSL_CERT_FILE" ../company/roots.pem ../notes ../.amux/notes`)
		env, err := Environment(c.Write[0], network)
		r.must(err)
		c.Env, c.Network = env, network
		if got := r.run(Job{Command: c}); got.Stdout != want {
			t.Errorf("with network %v: got %+v", network, got)
		}
	}
}

func TestOnlyTheFirstLandlockBreaksUV(t *testing.T) {
	if err := (system{abi: 1}).breaks(); !strings.Contains(fmt.Sprint(err), "hwe-22.04") || (system{abi: 2}).breaks() != nil {
		t.Errorf("got %v", err)
	}
}

func TestSeatbeltTakesPathsAsParameters(t *testing.T) {
	const odd = `/a") (allow default`
	args := policy{read: []string{"/usr"}, write: []string{odd}}.seatbelt()
	if profile := args[3]; args[1] != "-DPATH1="+odd || strings.Contains(profile, odd) || strings.Contains(profile, "network") ||
		!strings.Contains(profile, `file-write* (subpath (param "PATH1"))`) {
		t.Errorf("got %q", args)
	}
}

func ExampleConfig_Validate() {
	fmt.Println(Config{Read: []string{"/opt/tools", "tools"}}.Validate())
	// Output: sandbox.read: "tools" is not an absolute path; begin it with / or ~/
}
