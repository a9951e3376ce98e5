package gitops

import (
	"context"
	"strings"

	"amux/gitops/internal/git"
)

// GitVersion returns the version of the git that a Library would use, or says why there is none.
func GitVersion(ctx context.Context) (string, error) {
	program, err := git.Find(ctx)
	if err != nil {
		return "", err
	}
	version, err := program.Line(ctx, nil, "version")
	return strings.TrimPrefix(version, "git version "), err
}
