package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amux/skills"
)

func mustRun(b *testing.B, command *exec.Cmd) time.Duration {
	b.Helper()
	start := time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, out)
	}
	return time.Since(start)
}

func mustWrite(b *testing.B, dir, name, text string) {
	b.Helper()
	if err := (skills.Files{name: {Data: []byte(text)}}).Write(dir); err != nil {
		b.Fatal(err)
	}
}

// chatIn starts a chat. ask sends it a line, and returns the events that answer it.
func chatIn(b *testing.B, user string) (ask func(line string) string) {
	chat := inOwnHome(user, "amux", "chat", "--json")
	in, _ := chat.StdinPipe() // these fail only after a start
	out, _ := chat.StdoutPipe()
	if err := chat.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _ = in.Close(), chat.Wait() })
	events := bufio.NewScanner(out)
	return func(line string) string {
		fmt.Fprintf(in, "{\"text\": %q}\n", line)
		var answer strings.Builder
		for events.Scan() && !strings.Contains(events.Text(), `"type":"done"`) {
			answer.WriteString(events.Text())
		}
		return answer.String()
	}
}

// BenchmarkPublishWithAHangingRemote takes turns between two chats. The remote of one accepts a
// connection and never answers, and the other has none.
func BenchmarkPublishWithAHangingRemote(b *testing.B) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = silent.Close() })
	hanging, patches := b.TempDir(), b.TempDir()
	mustWrite(b, hanging, ".amux/config.yaml", fmt.Sprintf("remote: {url: 'git://%s/team.git'}\n", silent.Addr()))
	chats := []func(string) string{chatIn(b, b.TempDir()), chatIn(b, hanging)}
	var took [2]time.Duration
	for round := 0; b.Loop(); round++ {
		mustWrite(b, patches, "patch", fmt.Sprintf("--- /dev/null\n+++ b/profiles/dba/%d.md\n@@ -0,0 +1 @@\n+A note.\n", round))
		for n := range chats {
			which := (round + n) % len(chats)
			chats[which]("/apply local/dba " + filepath.Join(patches, "patch"))
			start := time.Now()
			if answer := chats[which]("/publish"); !strings.Contains(answer, `"type":"published"`) {
				b.Fatal(answer)
			}
			took[which] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[1])/float64(b.N), "ns/op")
	b.ReportMetric(float64(took[1])/float64(took[0]), "times-none")
}

// BenchmarkPull times amux pull --yes of a one-file change, beside git pull into a clone. If the
// histories have diverged, each has first made a commit of its own.
func BenchmarkPull(b *testing.B) {
	for _, experts := range []int{10, 1000} {
		for _, diverged := range []bool{false, true} {
			b.Run(fmt.Sprintf("experts=%d/diverged=%t", experts, diverged), func(b *testing.B) { benchmarkPull(b, experts, diverged) })
		}
	}
}

func benchmarkPull(b *testing.B, experts int, diverged bool) {
	user := b.TempDir()
	server, teammate, clone := filepath.Join(user, "team.git"), filepath.Join(user, "teammate"), filepath.Join(user, "clone")
	git := func(dir string, args ...string) time.Duration {
		return mustRun(b, inOwnHome(user, "git", append([]string{"-C", dir}, args...)...))
	}
	mustWrite(b, user, ".gitconfig", "[user]\nname = t\nemail = t@example.com\n[gc]\nauto = 0\n")
	mustWrite(b, user, ".amux/config.yaml", "remote: {url: '"+server+"'}\n")
	mustWrite(b, teammate, "pack.yaml", "format: 1\n")
	if err := os.Rename(writeSkills(b, experts), filepath.Join(teammate, "skills")); err != nil {
		b.Fatal(err)
	}
	for n := range experts {
		mustWrite(b, teammate, fmt.Sprintf("profiles/e%d/profile.yaml", n), fmt.Sprintf("description: An expert.\nskills: [skill-%d]\n", n))
		mustWrite(b, teammate, fmt.Sprintf("profiles/e%d/prompt.md", n), fmt.Sprintln("You are expert", n))
	}
	git(teammate, "init", "-q", "-b", "main")
	git(teammate, "add", "-A")
	git(teammate, "commit", "-qm", "Start")
	git(user, "clone", "-q", "--bare", "--no-local", teammate, server)
	git(user, "clone", "-q", "--no-local", server, clone)
	// git pull does not push, so the push that follows amux's is finished outside the timing.
	pull := func() time.Duration {
		command := inOwnHome(user, "amux", "pull", "--yes")
		command.Env = append(command.Env, "PUSH_PATIENCE=0s")
		took := mustRun(b, command)
		mustRun(b, inOwnHome(user, "amux", "push"))
		return took
	}
	pull()

	var amux, plain time.Duration
	for round := 0; b.Loop(); round++ {
		git(teammate, "pull", "-q", "--ff-only", server, "main")
		git(clone, "fetch", "-q")
		git(clone, "reset", "-q", "--hard", "origin/main")
		if diverged {
			mustWrite(b, clone, "profiles/e1/prompt.md", fmt.Sprintln("Ours", round))
			git(clone, "commit", "-qam", "Ours")
			git(filepath.Join(user, ".amux/managed-agent-packs/local/origin.git"), "fetch", "-q", clone, "main:main")
		}
		mustWrite(b, teammate, "profiles/e5/prompt.md", fmt.Sprintln("Theirs", round))
		git(teammate, "commit", "-qam", "Theirs")
		git(teammate, "push", "-q", server, "main")
		plain += git(clone, "pull", "--no-rebase", "--no-edit")
		amux += pull()
	}
	b.ReportMetric(float64(amux)/float64(b.N), "ns/op")
	b.ReportMetric(float64(plain)/float64(b.N), "git-ns/op")
	b.ReportMetric(float64(amux)/float64(plain), "times-git")
}
