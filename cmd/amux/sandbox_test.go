package main

import (
	"os/exec"
	"testing"
	"time"

	"amux/runtime/sandbox"
)

// BenchmarkSandbox reports what confining a command adds to starting it. It is in this package
// because the supervisor is the running program started again, so that program's size counts.
func BenchmarkSandbox(b *testing.B) {
	box, private := sandbox.Sandbox{Home: b.TempDir()}, b.TempDir()
	env, err := sandbox.Environment(private, false)
	if err != nil {
		b.Fatal(err)
	}
	job := sandbox.Job{Command: sandbox.Command{Args: []string{"sh", "-c", "true"}, Dir: private, Env: env, Write: []string{private}}}
	job.Guard = sandbox.Guard{Folders: []string{private}, HideSecrets: true} // a member's, which costs the most
	var plain time.Duration
	for b.Loop() {
		if got, err := box.Run(b.Context(), job); err != nil || got.ExitCode != 0 {
			b.Fatal(got, err)
		}
		start := time.Now()
		if _, err := exec.Command(job.Args[0], job.Args[1:]...).CombinedOutput(); err != nil {
			b.Fatal(err)
		}
		plain += time.Since(start)
	}
	b.ReportMetric((b.Elapsed()-2*plain).Seconds()*1000/float64(b.N), "added-ms/op")
}
