package bridge

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"amux/gitops/refusal"
	"amux/runtime/change"
	"amux/skills/bom"
)

// runApply previews a patch from a file on this machine.
func runApply(ctx context.Context, c *call) error {
	if err := c.turn.Caller().Authorize(); err != nil {
		return err
	}
	ref, err := c.ref()
	if err != nil {
		return err
	}
	patch, err := ReadPatch(typedPath(c.arguments[1]))
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.Apply(ref, patch))
}

// typedPath reads a path as a shell would: it removes quotes, unescapes spaces, and expands a leading tilde.
func typedPath(typed string) string {
	typed = strings.ReplaceAll(strings.Trim(typed, `"'`), `\ `, " ")
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return typed
}

// ReadPatch reads a patch file that is UTF-8, or has a byte order mark to say what it is.
func ReadPatch(name string) (string, error) {
	// Twice the size limit of a patch, so that a longer file is still refused as too large.
	const maxRead = 8 << 20
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "", refusal.New(refusal.NotFound, "There is no file %s. Give the path of a unified diff, such as git diff writes.", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(bom.NewReader(file), maxRead))
	return string(text), err
}
