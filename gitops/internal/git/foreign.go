package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Disarmed returns g for a repository that someone else set up, with every
// setting overridden that could make a read run a program or write a file.
// A diff must also be given --no-ext-diff and --no-textconv, and stay out of submodules.
func (g Git) Disarmed(ctx context.Context) (Git, error) {
	settings := [][2]string{
		{"core.hooksPath", os.DevNull}, {"core.fsmonitor", "false"}, {"diff.autoRefreshIndex", "false"},
		{"safe.directory", "*"}, // safe, since the other settings stop the repository from running programs
		{"core.quotePath", "false"}, {"core.bigFileThreshold", "8m"},
	}
	g = g.With("GIT_ALLOW_PROTOCOL", "none").With("GIT_OPTIONAL_LOCKS", "0") // a partial clone would fetch
	keys, err := g.overriding(settings).Run(ctx, nil, "config", "--list", "--name-only", "-z")
	for key := range strings.SplitSeq(string(keys), "\x00") {
		if strings.HasPrefix(key, "filter.") {
			settings = append(settings, [2]string{key, ""})
		}
	}
	return g.overriding(settings), err
}

// ConfigFiles returns the files that give the repository at gitDir a setting, also those that its config includes.
func (g Git) ConfigFiles(ctx context.Context, gitDir string) (files []string, _ error) {
	out, err := g.With("GIT_DIR", gitDir).Run(ctx, nil, "config", "--list", "--name-only", "--show-origin", "-z")
	for entry := range slices.Chunk(strings.Split(string(out), "\x00"), 2) {
		if file, ok := strings.CutPrefix(entry[0], "file:"); ok {
			files = append(files, file)
		}
	}
	return slices.Compact(files), err
}

func (g Git) overriding(settings [][2]string) Git {
	for i, setting := range settings {
		g = g.With("GIT_CONFIG_KEY_"+strconv.Itoa(i), setting[0]).With("GIT_CONFIG_VALUE_"+strconv.Itoa(i), setting[1])
	}
	return g.With("GIT_CONFIG_COUNT", strconv.Itoa(len(settings)))
}

// Confined returns g with each command passed through confine. If that fails, git does not start.
func (g Git) Confined(confine func(*exec.Cmd) error) Git {
	g.adjust = func(c *exec.Cmd) { c.Err = errors.Join(c.Err, confine(c)) }
	return g
}
