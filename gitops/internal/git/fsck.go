package git

import (
	"context"
	"errors"
	"strings"
)

// Fsck reads every object of g's repository, and returns the lines in which git reports
// damage. A sound repository gives none.
func (g Git) Fsck(ctx context.Context) ([]string, error) {
	var stdout strings.Builder
	err := g.run(ctx, nil, &stdout, []string{"fsck", "--full", "--no-dangling", "--no-progress"})
	failed, ok := errors.AsType[*Error](err)
	if !ok || failed.Exit <= 0 {
		return nil, err
	}
	lines := strings.FieldsFunc(failed.stderr+"\n"+stdout.String(), func(r rune) bool { return r == '\n' })
	if len(lines) == 0 {
		return nil, err
	}
	return lines, nil
}
