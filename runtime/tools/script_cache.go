package tools

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"amux/runtime/sandbox"
)

// cachesDir, under the home, has the libraries of each Skill. A cache was last used when its folder was modified.
const cachesDir = "script-cache"

// CacheRetention is how long RemoveUnusedCaches spares the libraries of a Skill whose scripts do not run.
const CacheRetention = 30 * 24 * time.Hour

// cacheFor returns the folder of a Skill's libraries. Members' turns have another than owners'.
func (r *ScriptRunner) cacheFor(call ScriptCall) string {
	users := "members"
	if call.OwnerAccess {
		users = "owners"
	}
	return filepath.Join(r.Sandbox.Home, cachesDir, users, call.Skill)
}

func useCache(cache string) error {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	return os.Chtimes(cache, time.Time{}, time.Now())
}

// RemoveUnusedCaches removes the libraries that no script has used within CacheRetention, and counts their caches.
func RemoveUnusedCaches(home string, now time.Time) (removed int, err error) {
	caches, _ := fs.Glob(os.DirFS(home), cachesDir+"/*/*") // only a bad pattern fails
	for _, name := range caches {
		cache := filepath.Join(home, name)
		if info, statErr := os.Lstat(cache); statErr != nil || now.Sub(info.ModTime()) < CacheRetention {
			continue
		}
		failed := sandbox.RemoveTree(cache)
		if err = errors.Join(err, failed); failed == nil {
			removed++
		}
	}
	return removed, err
}
