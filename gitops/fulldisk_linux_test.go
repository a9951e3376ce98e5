package gitops

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const smallDiskVariable = "GITOPS_TEST_SMALL_DISK"

// The test runs itself again with mounts of its own, so that its small disk needs
// no privilege and nobody else sees it.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	if disk := os.Getenv(smallDiskVariable); disk != "" {
		publishAsRoomComesFree(t, disk)
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run=^TestFullDisk$", "-test.v")
	cmd.Env = append(os.Environ(), smallDiskVariable+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Fatalf("%s", out)
	} else if err != nil || strings.Contains(string(out), "--- SKIP") {
		t.Skipf("this system allows no private mount: %v\n%s", err, out)
	}
	t.Logf("%s", out)
}

func publishAsRoomComesFree(t *testing.T, disk string) {
	const size = 4 << 20
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m"); err != nil {
		t.Skip(err)
	}
	s := testHome{t, disk, repositoryDir(disk, "local")}
	s.init()
	s.commit(packWith())
	_, p := pending(t, s)
	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	l := s.open(t) // a full disk does not stop a start
	for failures := 0; ; failures++ {
		revision, err := l.Publish(t.Context(), p)
		if err == nil {
			t.Logf("published after %d failures", failures)
			wantServed(t, l, revision)
			s.wantTidy()
			return
		}
		wantError(t, err, "the disk is full")
		wantServed(t, l, p.Base)
		info, err := os.Stat(filler)
		succeed(t, err)
		succeed(t, os.Truncate(filler, info.Size()-int64(os.Getpagesize())))
	}
}
