package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/sandbox"
)

var moduleName = regexp.MustCompile(`^[\pL\pN_-]+(\.[\pL\pN_-]+)*$`)

// findModule returns the path among the Files of what python -m would run in the Skill's folder.
func (r *ScriptRunner) findModule(unit, module string) (string, error) {
	if moduleName.MatchString(module) {
		base := unit + "/" + strings.ReplaceAll(module, ".", "/")
		for _, name := range []string{base + "/__main__.py", base + ".py"} {
			if _, ok := r.Files[name]; ok {
				return name, nil
			}
		}
	}
	return "", refusal.New(refusal.NotFound,
		"the Skill %s has no module %.200q; name one of its own, as scripts.report for scripts/report.py. Its scripts: %s",
		path.Base(unit), module, r.scriptsIn(unit+"/"))
}

// moduleStarter stands in for python -m, which would look in the workspace before the Skill.
const moduleStarter = "import runpy, sys\nrunpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)\n"

// asModule makes the run start its file as this module of its Skill.
func (run *scriptRun) asModule(module string) error {
	starter := filepath.Join(run.profile, "start-module.py")
	run.start = []string{starter, module}
	run.job.Env = append(run.job.Env, "PYTHONPATH="+run.folder)
	return os.WriteFile(starter, []byte(moduleStarter), 0o600)
}

// provideLibraries gives the run a Python with the libraries that its script declares, if uv can make one.
// failed is uv's result if it could not, and the machine's own Python lacks them too.
func (r *ScriptRunner) provideLibraries(ctx context.Context, run *scriptRun) (failed *sandbox.Result, err error) {
	declared, err := metadataOf(run.name, r.Files[run.name].Data)
	if err != nil {
		run.note("Its `# /// script` block is not valid TOML (%.200v), so amux installed no libraries.", err)
		return nil, nil
	}
	missing := func() []string {
		return missingLibraries(declared.Dependencies, onceInstalled(ctx))
	}
	if len(declared.Dependencies) == 0 {
		return nil, nil
	} else if !hasUV() {
		if names := missing(); len(names) > 0 {
			run.note("It declares %.500s, which this machine lacks. An owner can install uv, which provides them.", strings.Join(names, ", "))
		}
		return nil, nil
	}
	began := time.Now()
	python, result, err := r.syncLibraries(ctx, run, declared)
	run.job.Timeout = max(cmp.Or(run.job.Timeout, sandbox.DefaultTimeout)-time.Since(began).Seconds(), 1)
	switch {
	case err != nil:
		return nil, err
	case result.ExitCode == 0:
		run.usePython(python)
		return nil, nil
	case result.TimedOut:
		run.note("The time ran out while uv installed its libraries. What it fetched is kept; run it again with a larger timeout_s.")
	case path.Base(run.interpreter[0]) != "uv" && len(missing()) == 0:
		run.note("uv could not install its libraries, so it ran with this machine's, whose versions may differ.")
		return nil, nil
	case !run.job.Network:
		run.note("It did not run: uv may not download its libraries. An owner can set `scripts: network` in profile.yaml.")
	case sandbox.Breaks() != nil:
		run.note("It did not run: %v.", sandbox.Breaks())
	default:
		run.note("It did not run: uv could not install its libraries.")
	}
	return &result, nil
}

// syncLibraries has uv bring the script's environment in the cache up to date, and returns its python.
// uv sees neither the workspace, whose settings and .venv it would obey, nor any secret but its own.
func (r *ScriptRunner) syncLibraries(ctx context.Context, run *scriptRun, declared inlineMetadata) (string, sandbox.Result, error) {
	if err := useCache(run.cache); err != nil {
		return "", sandbox.Result{}, fmt.Errorf("make the Skill's cache: %w", err)
	}
	// uv would name the environment after the script's path, which is new for each run.
	lock, locked := r.Files[run.name+".lock"]
	id := sha256.Sum256(append([]byte(declared.text), lock.Data...))
	venv := filepath.Join(run.cache, "environments", fmt.Sprintf("%x", id[:8]))
	args := []string{"uv", "sync", "--quiet", "--active", "--script", filepath.Join(run.profile, run.name)}
	if locked {
		args = append(args, "--frozen")
	}
	env := slices.Concat(run.job.Env,
		slices.DeleteFunc(slices.Clone(run.secrets), func(pair string) bool { return !strings.HasPrefix(pair, "UV_") }),
		[]string{
			"VIRTUAL_ENV=" + venv, "UV_CACHE_DIR=" + filepath.Join(run.cache, "uv"),
			"UV_PYTHON_INSTALL_DIR=" + filepath.Join(run.cache, "python"),
		})
	sync := func(network bool, flags ...string) (sandbox.Result, error) {
		if !network {
			flags = append(flags, "--offline")
		}
		return r.Sandbox.Run(ctx, sandbox.Job{Timeout: run.job.Timeout, Masker: run.job.Masker, Command: sandbox.Command{
			Args: slices.Concat(args, flags), Dir: run.folder, Env: env, Network: network,
			Read: []string{run.profile}, Write: []string{run.private, run.cache},
		}})
	}
	python := filepath.Join(venv, "bin", "python")
	// With a network uv asks the index each time, so a script whose libraries are here would fail while that is down.
	if _, err := os.Stat(python); err == nil {
		if result, err := sync(false); err != nil || result.ExitCode == 0 || result.TimedOut {
			return python, result, err
		}
	}
	result, err := sync(run.job.Network, "--compile-bytecode") // which the script cannot do, as it may not write there
	return python, result, err
}

// usePython runs the script with a python of its cache, which is also the one that it finds on PATH.
func (run *scriptRun) usePython(python string) {
	run.interpreter, run.job.Read = []string{python}, append(run.job.Read, run.cache)
	for i, pair := range run.job.Env {
		if rest, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			run.job.Env[i] = "PATH=" + filepath.Dir(python) + string(filepath.ListSeparator) + rest
		}
	}
}
