package gitops

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"amux/gitops/internal/disk"
	"amux/gitops/internal/git"
)

// The library's history is the first parents of main, and its trailers are trusted. A merge commit
// keeps other people's commits out of it, but a FastForward or a Start puts them in. So those write
// this home's own commit for the pull too, and Log reads it in place of the tip, as git replace
// does. These refs are never pushed.
const (
	pullRefs = "refs/amux"
	// replacements holds that commit, under the id of the tip. After a FastForward its parent is
	// the main from before, so Log skips what was pulled.
	replacements = pullRefs + "/pulled/"
	// startRef is that commit, for a Start. Its parent is the tip's, so Log lists what was pulled.
	startRef = pullRefs + "/start"
)

// A prepared commit is ready to be moved into the library's repository.
type prepared struct {
	revision Revision // that main moves to
	pack     string
	// record is the commit that stands in for revision, and refs are to point at it.
	record Revision
	refs   []string
}

// prepareMerge writes the commit of a Merge, and packs it with all that was pulled.
func (repo *scratchRepo) prepareMerge(ctx context.Context, c pendingCommit) (p prepared, err error) {
	tip, parents := c.merge.Commits[0], []Revision{c.parent}
	switch c.merge.Kind {
	case MergeCommit:
		parents = append(parents, tip.Revision)
	case FastForward:
		p.revision, p.refs = tip.Revision, []string{replacements + string(tip.Revision)}
	case Start:
		p.revision, p.refs = tip.Revision, []string{replacements + string(tip.Revision), startRef}
		parents = slices.DeleteFunc([]Revision{tip.firstParent}, func(r Revision) bool { return r == "" })
	}
	if p.record, err = repo.commitTree(ctx, c, parents...); err != nil {
		return prepared{}, err
	}
	p.revision = cmp.Or(p.revision, p.record)
	p.pack, err = repo.packObjects(ctx, []string{string(p.record), string(p.revision), "^" + string(c.parent)}, "--revs")
	return p, err
}

// recordPull sets the refs of a prepared commit. They come before main moves, and mean nothing unless it does.
func (r *packRepo) recordPull(ctx context.Context, lock *os.File, p prepared) error {
	for _, ref := range p.refs {
		if err := removeStale(r.dir, ref+".lock"); err != nil {
			return err
		}
		if _, err := r.git.Holding(lock).Run(ctx, nil, "update-ref", ref, string(p.record)); err != nil {
			return err
		}
		for folder := path.Dir(ref); folder != "."; folder = path.Dir(folder) {
			if err := disk.Sync(filepath.Join(r.dir, folder)); err != nil {
				return err
			}
		}
	}
	return nil
}

// history returns the git that walks the library's history.
func (r *packRepo) history() git.Git { return r.git.Replacing(replacements) }

// distrustStarted replaces the trailers of the commits that the library started from, which are other
// people's text, with who pulled them and the NameChanges that this home worked out for them.
func (r *packRepo) distrustStarted(ctx context.Context, commits []Commit) error {
	start, err := r.objects.Resolve(startRef)
	if err != nil || start == (git.ID{}) || len(commits) == 0 {
		return err
	}
	out, err := r.git.Run(ctx, nil, "log", "-z", "--first-parent", "--format="+commitFormat, start.String(), "--")
	if err != nil {
		return err
	}
	started := parseCommits(strings.Split(string(out), "\x00"))
	var by []Trailer
	names := map[Revision][]Trailer{}
	for _, trailer := range started[0].Trailers {
		switch trailer.Key {
		case OperationTrailer, ApproverTrailer:
			by = append(by, trailer)
		case startedTrailer:
			revision, change, _ := strings.Cut(trailer.Value, " ")
			names[Revision(revision)] = append(names[Revision(revision)], Trailer{NameChangeTrailer, change})
		}
	}
	pulled := map[Revision]bool{}
	for _, commit := range started[1:] {
		pulled[commit.Revision] = true
	}
	for i, commit := range commits {
		if pulled[commit.Revision] {
			commits[i].Trailers = slices.Concat(by, names[commit.Revision])
		}
	}
	return nil
}

// notePulled records that the library has what the remote had when in was fetched.
func (in *Incoming) notePulled() {
	if in.branch == in.from.remote.Branch {
		in.from.storeComparison(in.last, in.last.sharing(in.from.remote, in.tip))
	}
}

// trailers returns what the commit of a Merge records of it.
func (m *Merge) trailers() []Trailer {
	trailers := []Trailer{{pulledTrailer, string(m.incoming.branch) + " " + string(m.incoming.tip)}}
	for _, change := range slices.Concat(m.Names, m.started[m.incoming.tip]) {
		trailers = append(trailers, Trailer{NameChangeTrailer, change.String()})
	}
	for _, commit := range m.Commits[1:] {
		for _, change := range m.started[commit.Revision] {
			trailers = append(trailers, Trailer{startedTrailer, string(commit.Revision) + " " + change.String()})
		}
	}
	return trailers
}
