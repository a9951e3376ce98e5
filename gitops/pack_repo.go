package gitops

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// searchDepth bounds the search of history for a revision that keeps the Contract.
const searchDepth = "100"

// A packRepo tracks the main branch of one Pack, and decides which revision to serve.
type packRepo struct {
	home    *homeDir
	dir     string // origin.git
	git     git.Git
	objects *git.Objects

	mu      sync.Mutex
	synced  bool
	head    git.ID         // main, when it was last looked at
	served  *View          // head, or else the last-known-good
	invalid *refusal.Error // why head is not served
	indexed Revision       // what the stored index describes
}

func (h *homeDir) openPack(ctx context.Context, namespace skills.Namespace, first func() skills.Files) (*packRepo, error) {
	r := &packRepo{home: h, dir: repositoryDir(h.dir, namespace)}
	if lost := r.readHint(goodFile).Revision; lost != "" && disk.Absent(r.dir) {
		h.log.Warn().Str("repository",
			r.dir).Msgf("the repository that held revision %s is gone, so amux starts a new one", lost.Short())
	}
	if err := h.prepareRepository(ctx, r.dir, first); err != nil {
		return nil, err
	}
	r.git = h.git.Bare(r.dir)
	r.objects = r.git.NewObjects()
	r.served = r.loadIndex()
	if _, _, err := r.sync(ctx); err != nil {
		r.objects.Close()
		return nil, unreadable(r.dir, err)
	}
	r.storeIndex()
	return r, nil
}

func (r *packRepo) close() {
	r.storeIndex()
	r.objects.Close()
}

// sync reads main and returns the View to serve. If that is not main, invalid says why.
func (r *packRepo) sync(ctx context.Context) (served *View, invalid *refusal.Error, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	head, err := r.objects.Resolve(mainRef)
	if err != nil {
		return nil, nil, err
	}
	if r.synced && head == r.head {
		return r.served, r.invalid, nil
	}
	if r.synced {
		r.objects.Release() // whoever moved main may have repacked
	}
	view, report, err := r.load(r.served, Revision(head.String()))
	switch {
	case errors.Is(err, errNoCommit):
		report.Findings = []skills.Finding{missingMain}
	case err != nil:
		return nil, nil, err
	case report.OK():
		r.serve(view)
		return view, nil, nil
	}
	if view, err = r.lastKnownGood(ctx, head); err != nil {
		return nil, nil, err
	}
	r.synced, r.head, r.served, r.invalid = true, head, view, invalidMain(view.Revision, report)
	r.home.log.Warn().Str("repository", r.dir).Msg(r.invalid.Message)
	return r.served, r.invalid, nil
}

var missingMain = skills.Finding{Path: mainRef, Message: "is missing; point it at a commit that holds a Pack"}

func invalidMain(served Revision, report skills.Report) *refusal.Error {
	refused := refusal.New(refusal.LibraryInvalid,
		"The library's main branch fails the Contract, so amux serves revision %s and changes nothing. "+
			"Run `amux admin restore %s`, or commit a mended tree.", served.Short(), served)
	if served == "" {
		refused.Message = "The library's main branch fails the Contract, and no recent revision keeps it, so amux serves none of it. " +
			"Commit a mended tree, or run `amux admin restore REVISION`."
	}
	refused.Findings = report.Findings
	return refused
}

// serve switches to a revision that keeps the Contract and is main. r.mu is held.
func (r *packRepo) serve(view *View) {
	r.synced, r.head, r.served, r.invalid = true, view.Revision.id(), view, nil
	if err := r.storeGood(view.Revision); err != nil {
		r.home.log.Warn().Err(err).Msg("could not record the last-known-good revision")
	}
}

// lastKnownGood returns the revision that any process served last; or else the
// newest one before head that keeps the Contract; or else an empty Pack.
func (r *packRepo) lastKnownGood(ctx context.Context, head git.ID) (*View, error) {
	candidates := []Revision{r.readHint(goodFile).Revision}
	if head != (git.ID{}) {
		// A history that cannot be walked offers no candidates.
		listed, _ := r.history().Run(ctx, nil, "rev-list", "--first-parent", "--skip=1", "-n", searchDepth, head.String())
		for id := range strings.FieldsSeq(string(listed)) {
			candidates = append(candidates, Revision(id))
		}
	}
	for _, revision := range candidates {
		view, report, err := r.load(r.served, revision)
		if err == nil && report.OK() {
			return view, nil
		} else if err != nil && !errors.Is(err, errNoCommit) {
			return nil, err
		}
	}
	return newView("", git.FS{Store: r.objects, Root: git.EmptyTree}, &skills.Pack{}), ctx.Err()
}

var errNoCommit = errors.New("no such commit")

// load runs the Contract on a revision. Given a View near it, it reads only what differs.
func (r *packRepo) load(near *View, revision Revision) (*View, skills.Report, error) {
	root, err := r.objects.TreeOf(revision.id())
	if err != nil {
		return nil, skills.Report{}, err
	} else if root == (git.ID{}) {
		return nil, skills.Report{}, errNoCommit
	}
	files := git.FS{Store: r.objects, Root: root}
	pack, report, err := loadPack(files, near)
	return newView(revision, files, pack), report, err
}

// A packRepo caches two hints in files beside its repository. Both can be rebuilt from git, so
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

func (r *packRepo) readHint(name string) hint {
	var stored hint
	data, err := os.ReadFile(filepath.Join(filepath.Dir(r.dir), name))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version != hintVersion {
		return hint{}
	}
	return stored
}

func (r *packRepo) writeHint(name string, revision Revision, pack *skills.Pack) error {
	data, err := json.Marshal(hint{hintVersion, revision, pack})
	if err != nil {
		return err
	}
	return r.home.scratch.Use(func(scratch string) error {
		return renameio.WriteFile(filepath.Join(filepath.Dir(r.dir), name), data, 0o600, renameio.WithTempDir(scratch))
	})
}

// storeGood records the last-known-good revision, unless main has moved on: a
// slow process must not overwrite what a quicker one learned since.
func (r *packRepo) storeGood(revision Revision) error {
	if r.readHint(goodFile).Revision == revision {
		return nil
	}
	folder, err := disk.Lock(filepath.Dir(r.dir), syscall.LOCK_EX)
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
func (r *packRepo) loadIndex() *View {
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

func (r *packRepo) storeIndex() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.served.Revision == r.indexed {
		return
	}
	if err := r.writeHint(indexFile, r.served.Revision, r.served.Pack); err != nil {
		r.home.log.Warn().Err(err).Msg("could not store the library's index, so the next start will be slower")
	}
	r.indexed = r.served.Revision
}

// maxPacks is the number of packs that triggers a repack. Each publish adds one, and git opens
// them all when it looks for an object that it does not have.
const maxPacks = 16

// tidyIfDue merges the small packs. It leaves the big ones alone, so its cost
// follows the size of the changes, not of the library.
func (r *packRepo) tidyIfDue(ctx context.Context, lock *os.File) {
	if countPacks(r.packFiles()) < maxPacks {
		return
	}
	if err := errors.Join(r.home.scratch.Sweep(r.home.log), r.repack(ctx, lock, "--geometric=2")); err != nil && ctx.Err() == nil {
		r.home.log.Warn().Err(err).Msg("could not repack the library; the next publish will try again")
	}
}

func (r *packRepo) repack(ctx context.Context, lock *os.File, how ...string) error {
	_, err := r.git.Holding(lock).Run(ctx, nil, append([]string{"repack", "-q", "-d", "-n", "--no-write-bitmap-index"}, how...)...)
	r.objects.Release()
	return errors.Join(err, removeStale(r.packFolder(), unfinished(r.packFiles())...))
}

// packFiles lists the pack folder, which a repository made by hand may lack.
func (r *packRepo) packFiles() (names []string) {
	entries, _ := os.ReadDir(r.packFolder())
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func countPacks(names []string) (n int) {
	for _, name := range names {
		if strings.HasSuffix(name, ".idx") {
			n++
		}
	}
	return n
}

// unfinished returns the names that are temporary files of a git that failed or was killed.
func unfinished(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, "tmp_") &&
			!strings.HasPrefix(name, ".tmp-")
	})
}
