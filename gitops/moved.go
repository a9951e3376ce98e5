package gitops

import (
	"context"

	"amux/gitops/workspace"
)

// These names last until their callers have moved to Admin and to the package workspace.
type (
	// WorkspaceDiff is [workspace.Diff].
	WorkspaceDiff = workspace.Diff
	// Confinement is [workspace.Confinement].
	Confinement = workspace.Confinement
)

// ObjectFolders is [workspace.ObjectFolders].
var ObjectFolders = workspace.ObjectFolders

// Backup is [Admin.Backup].
func (l *Library) Backup(ctx context.Context, file string, attach func(dir string) error) (Revision, error) {
	return l.Admin().Backup(ctx, file, attach)
}
