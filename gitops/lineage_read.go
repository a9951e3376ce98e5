package gitops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"amux/gitops/internal/git"
	"amux/skills"
)

// The trailers that a Lineage is read from, besides OperationTrailer. Each value is a local expert.
const (
	ExpertTrailer      = "Amux-Expert"       // one that the commit is about
	RenamedFromTrailer = "Amux-Renamed-From" // the name that it had before the commit
	ReusesNameTrailer  = "Amux-Reuses-Name"  // a new one, with a name that another once had
)

// Experts returns the local experts that the trailers with this key name.
func (c Commit) Experts(key string) (names []skills.Name) {
	for _, trailer := range c.Trailers {
		if trailer.Key != key {
			continue
		}
		if ref, err := skills.ParseRef(trailer.Value); err == nil && ref.Namespace == skills.Local {
			names = append(names, ref.Name)
		}
	}
	return names
}

// A lineageCache holds the last Lineage that was read, so that the next needs only the commits since.
type lineageCache struct {
	mu   sync.Mutex
	last *Lineage
	// labelled holds a labelledRevision for each Revision that removed an expert.
	labelled sync.Map
}

// Lineage returns the history of the local experts' names, up to the revision of now.
func (l *Library) Lineage(ctx context.Context, now *View) (*Lineage, error) {
	if now.Revision == "" { // no revision keeps the Contract
		return &Lineage{}, nil
	}
	cache := &l.lineages
	cache.mu.Lock()
	defer cache.mu.Unlock()
	known := cmp.Or(cache.last, &Lineage{})
	since := known.head()
	if since == now.Revision {
		return known, nil
	}
	commits, continues, err := l.commitsAfter(ctx, since, now.Revision)
	if err != nil {
		return nil, err
	} else if !continues {
		known = &Lineage{}
	}
	reader := lineageReader{known.clone(), l}
	for _, commit := range slices.Backward(commits) {
		reader.add(commit)
		reader.applyTrailers(commit)
		// A commit that amux made for an expert says all that it does, which saves reading its tree.
		// The newest is read anyway, in case such a commit was amended by hand.
		if commit.Trailer(ExpertTrailer) != "" && commit.Revision != now.Revision {
			continue
		}
		if err := reader.matchTree(ctx, commit); err != nil && !errors.Is(err, git.ErrDamaged) { // a damaged tree is never served
			return nil, err
		}
	}
	cache.last = reader.Lineage
	return cache.last, nil
}

// commitsAfter returns the history of head, newest first. If since is part of it, it returns only what came later, and says so.
func (l *Library) commitsAfter(ctx context.Context, since, head Revision) (_ []Commit, continues bool, _ error) {
	const recent = 32
	limit := recent
	if since == "" {
		limit = 0
	}
	for ; ; limit = 0 {
		commits, err := l.Log(ctx, Query{From: head, Limit: limit})
		if at := slices.IndexFunc(commits, func(c Commit) bool { return c.Revision == since }); at >= 0 {
			return commits[:at], true, nil
		} else if err != nil || limit == 0 {
			return commits, false, err
		}
	}
}

// A lineageReader works out from a commit's tree what its trailers do not say: it was made by hand, or pulled.
type lineageReader struct {
	*Lineage
	library *Library
}

// matchTree begins and ends spans until the names that are held are the folders in the commit's profiles/.
func (r lineageReader) matchTree(ctx context.Context, commit Commit) error {
	folders, err := r.tree(commit.Revision, "profiles")
	if err != nil {
		return err
	}
	var added, removed []skills.Name
	kept := 0
	for _, entry := range folders {
		if entry.Mode != git.Folder {
			continue
		} else if r.holder(skills.Name(entry.Name)) != none {
			kept++
		} else if name, err := skills.ParseName(strings.Clone(entry.Name)); err == nil {
			added = append(added, name)
		}
	}
	for i := 0; kept+len(removed) < r.living; i++ {
		if s := r.spans[i]; s.until == forever && folders.Find(string(s.name)).Mode != git.Folder {
			removed = append(removed, s.name)
		}
	}
	var moves []profileMove
	if before := r.Before(commit.Revision); len(added) > 0 && len(removed) > 0 && before != "" {
		if moves, err = profileMoves(ctx, r.library.local.git, before.id(), commit.Revision.id()); err != nil {
			return err
		}
	}
	for _, move := range moves {
		if slices.Contains(removed, move.from) && slices.Contains(added, move.to) &&
			r.holder(move.from) != none && r.holder(move.to) == none {
			r.begin(move.to, r.end(move.from, false), false)
		}
	}
	for _, name := range removed {
		r.end(name, false)
	}
	for _, name := range added {
		if r.holder(name) != none {
			continue
		}
		previous, err := r.returning(commit, name)
		if err != nil {
			return err
		}
		r.begin(name, previous, false)
	}
	return nil
}

// returning returns the span of the retired expert that a commit brings back under this name, or none
// if the name goes to a new expert. Unless the commit restores the library, the two must share a file.
func (r lineageReader) returning(commit Commit, name skills.Name) (int, error) {
	retired := r.lastRetired(name)
	if retired == none || commit.Trailer(OperationTrailer) == restoreOperation {
		return retired, nil
	}
	folder := string(skills.ProfileUnit(name))
	was, err := r.tree(r.identity(retired).Last(), folder)
	if err != nil {
		return none, err
	}
	is, err := r.tree(commit.Revision, folder)
	if err != nil || sharedEntries(was, is) == 0 {
		return none, err
	}
	return retired, nil
}

func sharedEntries(a, b git.Tree) (n int) {
	for _, entry := range a {
		if b.Find(entry.Name) == entry.Node {
			n++
		}
	}
	return n
}

func (r lineageReader) tree(revision Revision, folder string) (git.Tree, error) {
	return folderAt(r.library.local.objects, revision, folder)
}

// folderAt lists a folder at a revision. A folder that is not there is empty.
func folderAt(objects *git.Objects, revision Revision, folder string) (git.Tree, error) {
	root, err := objects.Resolve(revision.id().String() + "^{tree}")
	if err != nil || root == (git.ID{}) {
		return nil, err
	}
	return folderIn(objects, root, folder)
}

// folderIn lists a folder of a root tree. A folder that is not there is empty.
func folderIn(objects *git.Objects, root git.ID, folder string) (git.Tree, error) {
	node, err := git.FS{Store: objects, Root: root}.Lookup(folder)
	if err != nil || node.Mode != git.Folder {
		return nil, err
	}
	return objects.Tree(node.ID)
}

// A profileMove is a file that went from one Profile's folder to another's.
type profileMove struct{ from, to skills.Name }

// profileMoves returns the renames that git finds between two commits or trees, the surest first. Any two
// short profile.yaml files look alike, so that file counts only if it is unchanged, and comes last.
func profileMoves(ctx context.Context, repo git.Git, from, to git.ID) ([]profileMove, error) {
	out, err := repo.Run(ctx, nil, "diff-tree", "-r", "-z", "-M", "--diff-filter=R",
		"--name-status", from.String(), to.String(), "--", "profiles")
	var sure, likely []profileMove
	for record := range slices.Chunk(strings.Split(string(out), "\x00"), 3) {
		if len(record) < 3 {
			break
		}
		score, oldPath, newPath := record[0], record[1], record[2]
		move := profileMove{profileOf(oldPath), profileOf(newPath)}
		if !strings.HasSuffix(oldPath, "/profile.yaml") {
			sure = append(sure, move)
		} else if score == "R100" {
			likely = append(likely, move)
		}
	}
	return append(sure, likely...), err
}

func profileOf(path string) skills.Name {
	unit, _ := skills.UnitOf(path)
	name, _ := unit.Profile()
	return name
}

// A NameChange is what a pull does to one expert's name. The pull works it out from all the commits
// that it brings, and records it in its own, so that a Lineage need not read those.
type NameChange struct {
	From skills.Name // empty for a new expert, which takes a name that another has had
	To   skills.Name // empty if the expert is removed
	// Returns is set if the expert had been removed. It is a revision of main at which it was called From.
	Returns Revision
}

// NameChangeTrailer holds a NameChange, as "FROM[@RETURNS] TO", with "-" for no name.
const NameChangeTrailer = "Amux-Name-Change"

// startedTrailer holds the id of a commit that the library started from, and then a NameChange of that commit.
const startedTrailer = "Amux-Started-Name-Change"

const noName = "-"

func (c NameChange) String() string {
	from := cmp.Or(string(c.From), noName)
	if c.Returns != "" {
		from += "@" + string(c.Returns)
	}
	return from + " " + cmp.Or(string(c.To), noName)
}

// Frees reports whether an expert of the library gives up the name From.
func (c NameChange) Frees() bool { return c.From != "" && c.Returns == "" }

// NameChanges returns those that the commit records. They happen all at once, so two experts can swap names.
func (c Commit) NameChanges() (changes []NameChange) {
	for _, trailer := range c.Trailers {
		if trailer.Key != NameChangeTrailer {
			continue
		}
		from, to, _ := strings.Cut(trailer.Value, " ")
		from, returns, _ := strings.Cut(from, "@")
		changes = append(changes, NameChange{From: nameOrNone(from), To: nameOrNone(to), Returns: Revision(returns)})
	}
	return changes
}

func nameOrNone(text string) skills.Name {
	if name, err := skills.ParseName(text); err == nil {
		return name
	}
	return ""
}
