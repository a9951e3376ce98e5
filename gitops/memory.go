package gitops

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A memory is the folder where a registry keeps two hints between runs. Either
// may be lost or unreadable, since git has all that they say.
type memory string

func (m memory) goodFile() string  { return filepath.Join(string(m), "last-known-good") }
func (m memory) indexFile() string { return filepath.Join(string(m), "index.json") }

// good returns the revision that was served last, or none.
func (m memory) good() Revision {
	data, _ := os.ReadFile(m.goodFile())
	return Revision(strings.TrimSpace(string(data)))
}

func (m memory) setGood(revision Revision) error {
	if m.good() == revision {
		return nil
	}
	return m.write(m.goodFile(), []byte(revision+"\n"))
}

// write keeps its temporary file with the scratch folders, which are swept.
func (m memory) write(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Join(string(m), "..", "..", scratchName)))
}

// A storedIndex saves the next start from reading the whole Pack.
type storedIndex struct {
	Revision Revision     `json:"revision"`
	Pack     *skills.Pack `json:"pack"`
}

// recall returns the View that the stored index describes, or nil.
func (r *registry) recall() *View {
	var stored storedIndex
	data, err := os.ReadFile(r.memory.indexFile())
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Pack == nil {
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
	data, err := json.Marshal(storedIndex{r.served.Revision, r.served.Pack})
	if err == nil {
		err = r.memory.write(r.memory.indexFile(), data)
	}
	if err != nil {
		r.log.Warn().Err(err).Msg("could not store the library's index, so the next start will be slower")
	}
	r.indexed = r.served.Revision
}
