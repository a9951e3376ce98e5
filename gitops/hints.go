package gitops

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A registry caches two hints in files beside its repository. Both can be rebuilt from git, so
// one that is missing, damaged or of another version is ignored.
const (
	goodFile  = "last-known-good.json"
	indexFile = "index.json"

	hintVersion = 1
)

// A hint names a revision that keeps the Contract.
type hint struct {
	Version  int      `json:"version"`
	Revision Revision `json:"revision"`
	// Pack saves the next start from reading every file.
	Pack *skills.Pack `json:"pack,omitempty"`
}

func (r *registry) readHint(name string) hint {
	var stored hint
	data, err := os.ReadFile(filepath.Join(filepath.Dir(r.dir), name))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version != hintVersion {
		return hint{}
	}
	return stored
}

func (r *registry) writeHint(name string, revision Revision, pack *skills.Pack) error {
	data, err := json.Marshal(hint{hintVersion, revision, pack})
	if err != nil {
		return err
	}
	return r.library.inScratch(func(scratch string) error {
		return renameio.WriteFile(filepath.Join(filepath.Dir(r.dir), name), data, 0o600, renameio.WithTempDir(scratch))
	})
}

// storeGood records the last-known-good revision, unless main has moved on: a
// slow process must not overwrite what a quicker one learned since.
func (r *registry) storeGood(revision Revision) error {
	if r.readHint(goodFile).Revision == revision {
		return nil
	}
	folder, err := lockPath(filepath.Dir(r.dir), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer folder.Close()
	if head, err := r.objects.Resolve(mainRef); err != nil || head != revision.id() {
		return err
	}
	return r.writeHint(goodFile, revision, nil)
}

// loadIndex returns the View that the stored index describes, or nil.
func (r *registry) loadIndex() *View {
	stored := r.readHint(indexFile)
	if stored.Pack == nil {
		return nil
	}
	root, err := r.objects.TreeOf(stored.Revision.id())
	if err != nil || root == (git.ID{}) {
		return nil
	}
	r.indexed = stored.Revision
	return newView(stored.Revision, git.FS{Store: r.objects, Root: root}, stored.Pack)
}

func (r *registry) storeIndex() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.served.Revision == r.indexed {
		return
	}
	if err := r.writeHint(indexFile, r.served.Revision, r.served.Pack); err != nil {
		r.library.log.Warn().Err(err).Msg("could not store the library's index, so the next start will be slower")
	}
	r.indexed = r.served.Revision
}
