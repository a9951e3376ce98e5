package agent

import (
	"context"
	"sync"

	"amux/gitops/refusal"
	"amux/runtime/tools"
	"amux/skills"
)

// RunScript runs one of the expert's scripts, on the agent's machine.
func (c *Conn) RunScript(ctx context.Context, call tools.ScriptCall) (tools.ScriptResult, error) {
	if c.process.RunScript == nil {
		return tools.ScriptResult{}, tools.ErrNoScripts
	}
	return c.process.RunScript(ctx, call)
}

// MissingSecrets names the expert's secrets that have no value on the agent's machine.
func (c *Conn) MissingSecrets() []string { return c.process.Setup.MissingSecrets }

// launchScripts runs the scripts of one launch, and lets none outlast its folders.
type launchScripts struct {
	runner  func(skills.Rights) *tools.ScriptRunner // for one call, since rights can be revoked during a launch
	life    context.Context
	end     context.CancelFunc
	running sync.RWMutex // each script holds it for reading
}

func (l *Local) scripts(spec Spec, dirs folders) *launchScripts {
	if spec.Scripts == skills.NoScripts {
		spec.Files = nil // they need not stay in memory
	}
	s := &launchScripts{runner: func(rights skills.Rights) *tools.ScriptRunner { return l.scriptRunner(spec.within(rights), dirs) }}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// within returns s without the rights that limit lacks.
func (s Spec) within(limit skills.Rights) Spec {
	left := skills.Rights{Permission: s.Permission, Scripts: s.Scripts, Secrets: s.Secrets}.Within(limit)
	s.Permission, s.Scripts, s.Secrets = left.Permission, left.Scripts, left.Secrets
	return s
}

func (l *Local) scriptRunner(spec Spec, dirs folders) *tools.ScriptRunner {
	runner := &tools.ScriptRunner{
		Sandbox: l.sandbox, Defined: l.scriptSecrets, Files: spec.Files, Access: spec.Scripts, Secrets: spec.Secrets,
		Workspace: dirs.workspace, AgentCopy: dirs.profile, Scratch: dirs.launch, Guard: dirs.guard(spec),
	}
	runner.Read, runner.Write = dirs.grants(spec.Permission)
	runner.Output, runner.Write = dirs.files.output, append(runner.Write, dirs.files.output)
	return runner
}

func (s *launchScripts) run(ctx context.Context, call tools.ScriptCall) (tools.ScriptResult, error) {
	s.running.RLock()
	defer s.running.RUnlock()
	ended := refusal.New(refusal.AgentFailed, "the agent has ended, and its scripts with it")
	if s.life.Err() != nil {
		return tools.ScriptResult{}, ended
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(ended) })()
	return s.runner(call.Rights).Run(ctx, call)
}

// stop ends the running scripts, and waits for them.
func (s *launchScripts) stop() {
	s.end()
	s.running.Lock()
	defer s.running.Unlock()
}
