package agent

import (
	"context"
	"sync"

	"amux/gitops/refusal"
	"amux/runtime/script"
	"amux/skills"
)

// RunScript runs one of the expert's scripts, on the agent's machine.
func (c *Conn) RunScript(ctx context.Context, call script.Call) (script.Result, error) {
	if c.process.RunScript == nil {
		return script.Result{}, script.ErrNotAllowed
	}
	return c.process.RunScript(ctx, call)
}

// launchScripts runs the scripts of one launch, and lets none outlast its folders.
type launchScripts struct {
	runner  script.Runner
	life    context.Context
	end     context.CancelFunc
	running sync.RWMutex // each script holds it for reading
}

func (l *Local) scripts(spec Spec, dirs folders) *launchScripts {
	s := &launchScripts{runner: script.Runner{
		Sandbox: l.sandbox, Defined: l.scriptSecrets, Access: spec.Scripts, Secrets: spec.Secrets,
		Workspace: dirs.workspace, AgentCopy: dirs.profile, Scratch: dirs.launch,
	}}
	if spec.Scripts > skills.NoScripts {
		s.runner.Files = spec.Files
	}
	s.runner.Read, s.runner.Write = dirs.grants(spec.Permission)
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

func (s *launchScripts) run(ctx context.Context, call script.Call) (script.Result, error) {
	s.running.RLock()
	defer s.running.RUnlock()
	ended := refusal.New(refusal.AgentFailed, "the agent has ended, and its scripts with it")
	if s.life.Err() != nil {
		return script.Result{}, ended
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(ended) })()
	return s.runner.Run(ctx, call)
}

// stop ends the running scripts, and waits for them.
func (s *launchScripts) stop() {
	s.end()
	s.running.Lock()
	defer s.running.Unlock()
}
