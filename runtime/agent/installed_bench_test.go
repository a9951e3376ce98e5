//go:build agents

package agent

import (
	"context"
	"encoding/json"
	"log/slog"
	"syscall"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/rs/zerolog"
)

// BenchmarkInstalledStart takes turns between an agent that amux starts, and the
// same agent with the same settings, started by hand up to its session/new.
// setup-ms is amux's work before the agent runs, which the agent's own noise does not touch.
func BenchmarkInstalledStart(b *testing.B) {
	const settle = 500 * time.Millisecond // for the last agent's children to finish dying
	for _, name := range presetNames() {
		b.Run(name, func(b *testing.B) {
			s, spec := newStage(b, name), expert()
			local := &timedLauncher{Local: must(NewLocal(LocalOptions{Home: b.TempDir(), Agents: map[string]Config{"a": s.config}}))}
			defer local.Close()
			spec.Task, spec.Model, spec.Tools = true, "m1", serveTools(b)
			startByHand(b, local.Local, s.config, spec) // fills the caches
			var own, whole time.Duration
			for b.Loop() {
				time.Sleep(settle)
				own += startByHand(b, local.Local, s.config, spec)
				time.Sleep(settle)
				began := time.Now()
				conn := must(Start(b.Context(), local, spec, zerolog.Nop()))
				whole += time.Since(began)
				equal(b, conn.Close(), nil)
			}
			b.ReportMetric(0, "ns/op")
			reportTime(b, own, "own-ms")
			reportTime(b, whole, "amux-ms")
			reportTime(b, local.spent, "setup-ms")
			b.ReportMetric(100*float64(whole-own)/float64(own), "added-%")
		})
	}
}

type timedLauncher struct {
	*Local
	spent time.Duration
}

func (l *timedLauncher) Launch(ctx context.Context, spec Spec) (*Process, error) {
	began := time.Now()
	defer func() { l.spent += time.Since(began) }()
	return l.Local.Launch(ctx, spec)
}

func startByHand(b *testing.B, local *Local, config Config, spec Spec) time.Duration {
	dirs := must(makeFolders(b.Context(), local.home, spec))
	defer func() { equal(b, dirs.release(), nil) }()
	plan := must(config.kind(local.sandbox)(config, spec, dirs))
	agent := must(local.command(config, spec, plan, dirs))
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	ignore := func(context.Context, string, json.RawMessage) (any, *acp.RequestError) { return nil, nil }
	rpc := acp.NewConnection(ignore, must(agent.StdinPipe()), must(agent.StdoutPipe()))
	rpc.SetLogger(slog.New(slog.DiscardHandler))

	began := time.Now()
	must(0, agent.Start())
	defer func() {
		_ = syscall.Kill(-agent.Process.Pid, syscall.SIGKILL)
		_ = agent.Wait()
	}()
	must(0, rpc.SendRequestNoResult(b.Context(), acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}))
	must(0, rpc.SendRequestNoResult(b.Context(), acp.AgentMethodSessionNew, sessionRequest{Cwd: dirs.workspace, Servers: spec.Tools.overHTTP(), Meta: plan.setup.Meta}))
	return time.Since(began)
}
