package gitops

import "context"

// Backup is [Admin.Backup].
func (l *Library) Backup(ctx context.Context, file string, attach func(dir string) error) (Revision, error) {
	return l.Admin().Backup(ctx, file, attach)
}
