package gitops

import (
	"context"
	"errors"
	"strings"
	"sync"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
	"amux/skills"
)

// searchDepth bounds the search of history for a revision that keeps the Contract.
const searchDepth = "100"

// A registry tracks the main branch of one Pack, and decides which revision to serve.
type registry struct {
	library *Library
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

func (l *Library) openRegistry(ctx context.Context, namespace skills.Namespace, first func() skills.Files) (*registry, error) {
	r := &registry{library: l, dir: repositoryDir(l.home, namespace)}
	if lost := r.readHint(goodFile).Revision; lost != "" && absent(r.dir) {
		l.log.Warn().Str("repository", r.dir).Msgf("the repository that held revision %s is gone, so amux starts a new one", lost.Short())
	}
	if err := l.prepareRepository(ctx, r.dir, first); err != nil {
		return nil, err
	}
	r.git = l.git.Bare(r.dir)
	r.objects = r.git.NewObjects()
	r.served = r.loadIndex()
	if _, _, err := r.sync(ctx); err != nil {
		r.objects.Close()
		return nil, unreadable(r.dir, err)
	}
	r.storeIndex()
	return r, nil
}

func (r *registry) close() {
	r.storeIndex()
	r.objects.Close()
}

// sync reads main and returns the View to serve. If that is not main, invalid says why.
func (r *registry) sync(ctx context.Context) (served *View, invalid *refusal.Error, err error) {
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
	r.library.log.Warn().Str("repository", r.dir).Msg(r.invalid.Message)
	return r.served, r.invalid, nil
}

var missingMain = skills.Finding{Path: mainRef, Message: "is missing; point it at a commit that holds a Pack"}

func invalidMain(served Revision, report skills.Report) *refusal.Error {
	refused := refusal.New(refusal.LibraryInvalid, "The library's main branch fails the Contract, so amux serves revision %s and changes nothing. "+
		"Run `amux admin restore %s`, or commit a mended tree.", served.Short(), served)
	if served == "" {
		refused.Message = "The library's main branch fails the Contract, and no recent revision keeps it, so amux serves none of it. " +
			"Commit a mended tree, or run `amux admin restore REVISION`."
	}
	refused.Findings = report.Findings
	return refused
}

// serve switches to a revision that keeps the Contract and is main. r.mu is held.
func (r *registry) serve(view *View) {
	r.synced, r.head, r.served, r.invalid = true, view.Revision.id(), view, nil
	if err := r.storeGood(view.Revision); err != nil {
		r.library.log.Warn().Err(err).Msg("could not record the last-known-good revision")
	}
}

// lastKnownGood returns the revision that any process served last; or else the
// newest one before head that keeps the Contract; or else an empty Pack.
func (r *registry) lastKnownGood(ctx context.Context, head git.ID) (*View, error) {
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
func (r *registry) load(near *View, revision Revision) (*View, skills.Report, error) {
	root, err := r.objects.TreeOf(revision.id())
	if err != nil {
		return nil, skills.Report{}, err
	} else if root == (git.ID{}) {
		return nil, skills.Report{}, errNoCommit
	}
	files := git.FS{Store: r.objects, Root: root}
	pack, report, err := check(files, near)
	return newView(revision, files, pack), report, err
}
