package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"amux/gitops/refusal"
	"amux/runtime/agent/model"
	"amux/runtime/sandbox"
	"amux/skills"
)

// implicitAgent names the agent that the environment describes when the config has none.
const implicitAgent = "builtin"

// LocalOptions configures a Local.
type LocalOptions struct {
	Home    string
	Agents  map[string]Config // if empty: the built-in agent, as the environment describes it, else a preset on PATH
	Default string            // if empty: the agent called builtin, else the first by name
	Secrets []string          // variables that no agent inherits
	Log     zerolog.Logger

	Sandbox       sandbox.Config
	ScriptSecrets sandbox.Secrets // no agent inherits their variables either
}

// Local is the Launcher of this machine. It is safe for concurrent use.
type Local struct {
	home          string
	agents        map[string]Config
	defaultAgent  string
	withheld      []string // variables that an agent gets only if its entry names them
	sandbox       sandbox.Sandbox
	scriptSecrets sandbox.Secrets
	lender        *lender
	log           zerolog.Logger

	closing  context.Context
	close    context.CancelFunc
	mu       sync.Mutex // orders launches.Add before Close's Wait
	launches sync.WaitGroup
}

// NewLocal checks the agents' entries, and clears away what a killed amux left behind.
func NewLocal(options LocalOptions) (*Local, error) {
	home, err := filepath.Abs(options.Home)
	if err != nil {
		return nil, err
	}
	entries := options.Agents
	if len(entries) == 0 {
		entries = implicitAgents(options.Default)
	}
	l := &Local{home: home, agents: map[string]Config{}, log: options.Log}
	l.lender = &lender{home: home, log: options.Log, shared: map[string]*loan{}}
	l.sandbox, l.scriptSecrets = sandbox.Sandbox{Home: home, Config: options.Sandbox}, options.ScriptSecrets
	l.withheld = slices.Concat([]string{"AMUX_JOIN_TOKEN"}, options.Secrets, options.ScriptSecrets.Variables())
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := entries[name].Validate(name); err != nil {
			return nil, err
		}
		l.agents[name] = entries[name].completed()
		l.withheld = append(l.withheld, l.agents[name].APIKeyEnv)
		if l.defaultAgent == "" || name == implicitAgent {
			l.defaultAgent = name
		}
	}
	l.defaultAgent = cmp.Or(options.Default, l.defaultAgent)
	if _, ok := l.agents[l.defaultAgent]; !ok {
		return nil, fmt.Errorf("default_agent: there is no agent %q; add it under agents, or choose from %s", l.defaultAgent, l.names())
	}
	if err := sweepLaunches(home); err != nil {
		l.log.Warn().Err(err).Msg("could not clear away the folders of earlier agents")
	}
	l.closing, l.close = context.WithCancel(context.Background())
	return l, nil
}

// Agents returns the names that a Want may ask for, sorted. Without a config
// there is one: the agent that the environment or PATH provides.
func (l *Local) Agents() []string { return slices.Sorted(maps.Keys(l.agents)) }

// ConfigOf returns the entry of one of the Agents, also of one that no config names.
func (l *Local) ConfigOf(name string) Config { return l.agents[name] }

func (l *Local) names() string { return strings.Join(l.Agents(), ", ") }

// Place implements Launcher.
func (l *Local) Place(_ context.Context, want Want) (Placement, error) {
	if want.Worker != "" {
		return Placement{}, refusal.New(refusal.NotFound, "there is no worker %q; leave the worker out to run on this machine",
			want.Worker)
	}
	name := cmp.Or(want.Agent, l.defaultAgent)
	config, err := l.entry(name)
	if err != nil {
		return Placement{}, err
	}
	placement := Placement{Agent: name, Models: slices.Clone(config.Models), Confined: config.Command == nil}
	if !placement.Confined {
		placement.Permission = *cmp.Or(config.Permission, new(skills.Full))
	}
	return placement, nil
}

func (l *Local) entry(name string) (Config, error) {
	config, ok := l.agents[name]
	switch {
	case !ok:
		return config, refusal.New(refusal.NoAgent, "there is no agent %q; add it under agents in config.yaml, or choose from %s",
			name, l.names())
	case config.isBuiltin() && config.BaseURL == "":
		return config, refusal.New(refusal.NoAgent, "no model is connected; run amux setup, then start amux again. "+
			"Other ways: set %s, %s and %s; install Claude Code's ACP adapter, OpenCode or Qwen Code; or add an agent to %s",
			baseURLVariable, config.APIKeyEnv, modelVariable, filepath.Join(l.home, "config.yaml"))
	case config.isBuiltin() && !isHTTP(config.BaseURL):
		return config, refusal.New(refusal.NoAgent, "%s is not an http or https address; write it as in http://127.0.0.1:11434/v1",
			baseURLVariable)
	}
	return config, nil
}

// Launch implements Launcher.
func (l *Local) Launch(ctx context.Context, spec Spec) (_ *Process, err error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	name := cmp.Or(spec.Placement.Agent, l.defaultAgent)
	spec.Placement.Agent = name
	config, err := l.entry(name)
	if err != nil {
		return nil, err
	}
	if err := l.beginLaunch(); err != nil {
		return nil, err
	}
	defer l.launches.Done()

	dirs, err := makeFolders(ctx, l.home, spec)
	if err != nil {
		return nil, err
	}
	release := dirs.release
	defer func() {
		if err != nil {
			err = errors.Join(err, release())
		}
	}()
	plan, err := config.kind(l.sandbox)(config, spec, dirs)
	if err != nil {
		return nil, err
	}
	if file := plan.login.credentials; file != nil {
		endLoan, err := l.lender.lend(*file, dirs.launch)
		if err != nil {
			return nil, refusal.New(refusal.AgentFailed, "the agent %q cannot be started (%v); %s", name, err, plan.setup.Login)
		}
		release = func() error { return errors.Join(endLoan(), dirs.release()) }
	}
	plan.setup.Folder, plan.setup.Sandboxed = dirs.launch, config.Sandboxed()
	if spec.Scripts > skills.NoScripts {
		plan.setup.MissingSecrets = slices.DeleteFunc(slices.Clone(spec.Secrets), l.scriptSecrets.Has)
	}
	cmd, err := l.command(config, spec, plan, dirs)
	if err != nil {
		return nil, cannotStart(name, err)
	}
	masked := secretsIn(cmd.Env, config.key(), cmp.Or(spec.Tools, &Tools{}).Token)
	stderr := &stderrLog{log: l.log.With().Str("agent", name).Str("session", spec.Session).Logger(), secrets: masked}
	mark := dirs.mark()
	if config.isBuiltin() {
		mark = "" // it starts no daemon, and its shell ends with it
	}
	child, err := startChild(cmd, mark, stderr)
	if err != nil {
		return nil, cannotStart(name, err)
	}
	scripts := l.scripts(spec, dirs)
	return &Process{ReadWriteCloser: l.track(child, scripts, release), Setup: plan.setup, RunScript: scripts.run,
		Files:   launchFiles{dirs: dirs, member: spec.Member, sandbox: l.sandbox, secrets: l.scriptSecrets},
		Written: writtenReader(spec, dirs), DroppedPicture: plan.setup.PictureLog.reader(dirs.state), secrets: masked}, nil
}

func cannotStart(agent string, err error) error {
	if refusal.Is(err, refusal.NoSandbox) {
		return refusal.New(refusal.NoSandbox, "the agent %q runs in the sandbox, but %s. For this agent alone, %s",
			agent, refusal.From(err).Message, leaveSandbox)
	}
	return refusal.New(refusal.AgentFailed,
		"the agent %q cannot be started (%v); install its program, or correct its entry in config.yaml", agent, err)
}

// beginLaunch counts a launch in l.launches, unless l is closing.
func (l *Local) beginLaunch() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing.Err() != nil {
		return refusal.New(refusal.AgentFailed, "amux is stopping; try again once it has restarted")
	}
	l.launches.Add(1)
	return nil
}

// A launch is a child whose folders are removed when it ends.
type launch struct {
	*child
	end func() error
}

func (l launch) Close() error { return l.end() }

// track records child, so that closing l ends it.
func (l *Local) track(child *child, scripts *launchScripts, release func() error) launch {
	l.launches.Add(1)
	end := sync.OnceValue(func() error {
		defer l.launches.Done()
		child.stop()
		scripts.stop()
		return release()
	})
	stopWatching := context.AfterFunc(l.closing, func() { _ = end() }) // the Process's own Close still gets the error
	return launch{child, func() error {
		stopWatching()
		return end()
	}}
}

// Forget removes a finished Session's private state and its default workspace.
func (l *Local) Forget(session string) error {
	dir, err := sessionDir(l.home, session)
	if err != nil {
		return err
	}
	return sandbox.RemoveTree(dir)
}

// Close ends every agent that is still running, and waits for them.
func (l *Local) Close() error {
	l.mu.Lock()
	l.close()
	l.mu.Unlock()
	l.launches.Wait()
	return nil
}

// ContextWindow asks the server behind a built-in agent for a model's context. It is zero for any other agent.
func (l *Local) ContextWindow(ctx context.Context, agent, modelName string) model.ContextWindow {
	config, err := l.entry(agent)
	if err != nil || !config.isBuiltin() {
		return model.ContextWindow{}
	}
	return model.NewClient(config.endpoint(), modelName).ContextWindow(ctx)
}
