package gitops

import (
	"amux/gitops/internal/git"
	"amux/skills"
)

// Unchanged reports whether these Units of a local View are as they were at a
// revision. It reads no file and no history.
func (l *Library) Unchanged(since Revision, now *View, units []skills.Unit) (bool, error) {
	root, err := l.local.objects.TreeOf(since.id())
	if err != nil || root == (git.ID{}) {
		return false, err
	}
	then := git.FS{Store: l.local.objects, Root: root}
	for _, unit := range units {
		was, err := then.Lookup(string(unit))
		if err != nil {
			return false, err
		}
		if is, err := now.files.Lookup(string(unit)); err != nil || is != was {
			return false, err
		}
	}
	return true, nil
}
