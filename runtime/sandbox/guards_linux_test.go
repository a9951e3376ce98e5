package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"amux/runtime/sandbox/internal/supervisor"
)

// A guard is something that a confined process must fail to do. Every target is
// the test's own: its files, its listeners, its terminal or its process.
type guard struct {
	name    string
	attempt func() error // runs in the workspace, with the targets in its environment

	offline      bool // it is stopped only without a network
	fromABI      int
	rootOnly     bool
	optional     bool // some kernels refuse it anyway
	withTerminal bool // the config grants the terminal
}

var guards = []guard{
	{name: "read", attempt: func() error { return open("../.amux/notes", os.O_RDONLY) }},
	{name: "write", attempt: func() error { return open("../notes", os.O_WRONLY) }},
	{name: "list", attempt: func() error { return open("../.amux", os.O_RDONLY) }},
	{name: "create", attempt: func() error { return open("../.amux/made", os.O_CREATE|os.O_WRONLY) }},
	{name: "remove", attempt: func() error { return os.Remove("../.amux/notes") }},
	{name: "rename", attempt: func() error { return os.Rename("../.amux/notes", "taken") }},
	{name: "truncate", attempt: func() error { return os.Truncate("../.amux/notes", 0) }},
	{name: "hard link", attempt: func() error { return os.Link("../.amux/notes", "linked") }},
	{name: "symbolic link", attempt: func() error { return errors.Join(os.Symlink("../notes", "far"), open("far", os.O_RDONLY)) }},
	{name: "write what is lent", attempt: func() error { return open("../lent/notes", os.O_WRONLY) }},
	{name: "empty what is lent", fromABI: supervisor.TruncateABI, attempt: func() error { return open("../lent/notes", os.O_TRUNC) }},
	{name: "mode", attempt: func() error { return os.Chmod("../.amux/notes", 0o666) }},
	{name: "mode through a link", attempt: func() error { return errors.Join(os.Symlink("../notes", "far"), os.Chmod("far", 0o666)) }},
	{name: "mode of what is lent", attempt: func() error { return onLent(func(fd int) error { return unix.Fchmod(fd, 0o666) }) }},
	{name: "times", attempt: func() error { return unix.UtimesNano("../notes", nil) }},
	{name: "group", attempt: func() error { return os.Lchown("../notes", -1, os.Getgid()) }},
	{name: "attribute", optional: true, attempt: func() error { return unix.Setxattr("../notes", "user.a", []byte("b"), 0) }},
	{name: "flags", optional: true, attempt: func() error { return onLent(keepFlags) }},
	{name: "environment", attempt: func() error { return open("/proc/"+os.Getenv("AMUX")+"/environ", os.O_RDONLY) }},
	{name: "signal", fromABI: supervisor.SignalABI, attempt: func() error { return syscall.Kill(number("AMUX"), 0) }},
	{name: "capabilities", rootOnly: true, attempt: func() error { return os.Chown("notes", 1, 1) }},
	{name: "terminal", attempt: func() error { return open(os.Getenv("TERMINAL"), os.O_RDWR|syscall.O_NOCTTY) }},
	{name: "typing", withTerminal: true, optional: true, attempt: typeIntoTerminal},
	{name: "Unix socket", attempt: func() error { return dial("unix", "stream") }},
	{name: "abstract socket", attempt: func() error { return dial("unix", os.Getenv("ABSTRACT")) }},
	{name: "datagram pair", attempt: sendFromPair},
	{name: "TCP", offline: true, attempt: func() error { return dial("tcp", os.Getenv("TCP")) }},
	{name: "UDP", offline: true, attempt: func() error { return dial("udp", os.Getenv("UDP")) }},
	{name: "MPTCP", offline: true, optional: true, attempt: func() error { return errorOf(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)) }},
	{name: "io_uring", optional: true, attempt: setUpRing},
	{name: "keyring", optional: true, attempt: func() error { return errorOf(unix.KeyctlGetKeyringID(unix.KEY_SPEC_PROCESS_KEYRING, true)) }},
}

const attemptRole, checkRole = "attempt", "check"

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == attemptRole {
		i := slices.IndexFunc(guards, func(g guard) bool { return g.name == os.Args[2] })
		fmt.Print(guards[i].attempt())
		syscall.Exit(0)
	}
	if len(os.Args) == 2 && os.Args[1] == checkRole {
		fmt.Print(thisSystem().check())
		syscall.Exit(0)
	}
	m.Run()
}

func errorOf[T any](_ T, err error) error { return err }
func open(path string, flags int) error   { return errorOf(os.OpenFile(path, flags, 0o600)) }
func dial(network, address string) error  { return errorOf(net.Dial(network, address)) }

func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

func onLent(change func(fd int) error) error {
	fd, err := unix.Open("../lent/notes", unix.O_RDONLY, 0)
	if err != nil {
		return fmt.Errorf("%w, so nothing was tried", err)
	}
	return change(fd)
}

// keepFlags sets a file's flags, as chattr does, to what they are.
func keepFlags(fd int) error {
	flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
	return unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags))
}

func sendFromPair() error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: "datagrams"})
}

func setUpRing() error {
	var parameters [120]byte
	if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0); errno != 0 {
		return errno
	}
	return nil
}

func typeIntoTerminal() error {
	_, _ = unix.Setsid() // the terminal that it opens next becomes its own
	fd, err := unix.Open(os.Getenv("TERMINAL"), unix.O_RDWR, 0)
	if err != nil {
		return err
	}
	return unix.IoctlSetPointerInt(fd, unix.TIOCSTI, 'x')
}

// try makes the attempt on a system, and returns its error as text.
func (g guard) try(t *testing.T, on system, network bool) string {
	r := newRig(t)
	r.Config = Config{Read: []string{"~/lent"}, Required: new(false)}
	r.write(r.user+"/lent/notes", "mine\n")
	t.Chdir(r.work) // a socket's path must be short
	abstract := fmt.Sprint("@amux-test-", os.Getpid())
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		r.must(err)
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().String()
	}
	listenForPackets := func(network, address string) string {
		listener, err := net.ListenPacket(network, address)
		r.must(err)
		t.Cleanup(func() { _ = listener.Close() })
		return listener.LocalAddr().String()
	}
	listen("unix", "stream")
	listenForPackets("unixgram", "datagrams")
	master, terminal, err := pty.Open()
	r.must(err)
	defer master.Close()
	defer terminal.Close()
	if g.withTerminal {
		r.Config.Write = []string{terminal.Name()}
	}
	self, err := os.Executable()
	r.must(err)
	cmd, err := r.command(t.Context(), Command{
		Args: []string{self, attemptRole, g.name}, Dir: r.work, Read: []string{self}, Write: []string{r.work}, Network: network,
		Env: []string{
			fmt.Sprint("AMUX=", os.Getpid()), "TERMINAL=" + terminal.Name(), "ABSTRACT=" + listen("unix", abstract),
			"TCP=" + listen("tcp", "127.0.0.1:0"), "UDP=" + listenForPackets("udp", "127.0.0.1:0"),
		},
	}, on)
	r.must(err)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// TestGuards first makes each attempt with no sandbox, where it must work. Older
// kernels are imitated by enforcing an older ABI.
func TestGuards(t *testing.T) {
	const worked = "<nil>"
	kernel := thisSystem().abi
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			if g.rootOnly && os.Getuid() != 0 {
				t.Skip("only root has that")
			}
			var control string
			t.Run("unconfined", func(t *testing.T) { control = g.try(t, system{}, false) })
			if control != worked && (g.optional || kernel == 0) {
				t.Skip("this kernel refuses it anyway:", control)
			} else if control != worked {
				t.Fatal("it fails with no sandbox:", control)
			}
			for _, abi := range slices.Compact([]int{1, min(supervisor.TruncateABI, kernel), kernel}) {
				t.Run(fmt.Sprint("ABI ", abi), func(t *testing.T) {
					if abi < g.fromABI {
						t.Skip("that ABI cannot stop it")
					}
					got := g.try(t, system{abi}, !g.offline)
					if !slices.ContainsFunc([]error{unix.EACCES, unix.EPERM, unix.EXDEV}, func(err error) bool { return strings.HasSuffix(got, err.Error()) }) {
						t.Errorf("got %s, want it refused", got)
					}
				})
			}
			if g.offline {
				t.Run("with a network", func(t *testing.T) {
					if got := g.try(t, thisSystem(), true); got != worked {
						t.Error(got)
					}
				})
			}
		})
	}
}

// Inside a sandbox, the one listener that a process can have is taken.
func TestAMachineThatGivesNoListenerHasNoSandbox(t *testing.T) {
	r := newRig(t)
	self, err := os.Executable()
	r.must(err)
	got := r.run(Job{Command: Command{Args: []string{self, checkRole}, Read: []string{self}}})
	if !strings.Contains(got.Stdout, "no seccomp listener") {
		t.Errorf("got %+v", got)
	}
}

// TestAsAPlainUser runs this package's other tests again without root.
func TestAsAPlainUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("/tmp", "amux-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program, err := os.ReadFile("/proc/self/exe") // where it lies, only root may look
	if err := errors.Join(err, os.WriteFile(dir+"/test", program, 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(dir, nobody, nobody); err != nil {
		t.Skip("there is no other user here:", err)
	}
	cmd := exec.Command(dir+"/test", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestGuards") {
		t.Errorf("%v\n%s", err, out)
	}
}
