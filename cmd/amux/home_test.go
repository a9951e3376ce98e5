package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// plainUser returns a way to run shell lines in a new folder, with amux on PATH, as a user whom modes bind.
func plainUser(t *testing.T) func(line string) (output string, err error) {
	dir, err := os.MkdirTemp("/tmp", "amux-") //nolint:usetesting // only this user may enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(exec.Command("chmod", "-R", "u+w", dir).Run(), os.RemoveAll(dir)) })
	amux, err := exec.LookPath("amux")
	program, readErr := os.ReadFile(amux)
	if err := errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, "amux"), program, 0o755)); err != nil {
		t.Fatal(err)
	}
	user := &syscall.SysProcAttr{}
	if os.Getuid() == 0 {
		const nobody = 65534
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Skip("there is no other user here:", err)
		}
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return func(line string) (string, error) {
		cmd := exec.Command("/bin/sh", "-c", line)
		cmd.Dir, cmd.SysProcAttr = dir, user
		cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "AMUX_HOME=" + dir + "/home"}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
}

func TestAReadOnlyHomeIsToBeMadeWritable(t *testing.T) {
	shell := plainUser(t)
	if output, err := shell("amux list"); err != nil {
		t.Fatal(output, err)
	}
	for part, commands := range map[string][]string{
		"home":                     {"doctor", "list", "show builtin/assistant", "admin backup b.zip", "admin status", "update", "usage"},
		"home/state.db":            {"doctor", "list"},
		"home/managed-agent-packs": {"doctor"},
		"home/scratch":             {"doctor", "admin backup b.zip"},
	} {
		if output, err := shell("chmod -R u+w home && chmod -R a-w " + part); err != nil {
			t.Fatal(output, err)
		}
		for _, command := range commands {
			if output, err := shell("amux " + command); err == nil || !strings.Contains(output, "make it writable") || strings.Contains(output, "recover") {
				t.Errorf("with %s read-only, amux %s ended with %v:\n%s", part, command, err, output)
			}
		}
	}
}

func TestAClosedFileOrFolderIsNoDeadEnd(t *testing.T) {
	shell := plainUser(t)
	const cache = "home/script-cache/a/b"
	if output, err := shell("amux list && mkdir -p " + cache + "/c && cd " + cache + " && touch c/file && chmod 0 c && " +
		"touch -t 200001010000 . && cd - && amux admin gc && test ! -e " + cache); err != nil {
		t.Errorf("gc left a script's closed folder (%v):\n%s", err, output)
	}
	if output, err := shell("chmod a-r home/state.db && amux list"); err == nil || !strings.Contains(output, "chmod -R u+rwX") {
		t.Errorf("with an unreadable state.db, amux list ended with %v:\n%s", err, output)
	}
}
