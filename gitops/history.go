package gitops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"amux/gitops/internal/git"
	"amux/skills"
)

// SkillHistory returns the commits of a Lineage that change a Skill's folder, oldest first.
func (l *Library) SkillHistory(ctx context.Context, lineage *Lineage, name skills.Name) ([]Commit, error) {
	return l.touching(ctx, lineage, Query{From: lineage.head(), Units: []skills.Unit{skills.SkillUnit(name)}})
}

// ExpertHistory returns, oldest first, the commits that begin or end one of an expert's Spans, that were made
// for it, or that change its Profile or the Skills with which that Span ended.
func (l *Library) ExpertHistory(ctx context.Context, id Identity) (commits []Commit, _ error) {
	for _, span := range id.Spans {
		positions, err := l.positionsIn(ctx, id.lineage, span)
		if err != nil {
			return nil, err
		}
		commits = append(commits, id.lineage.commitsAt(positions)...)
		if span.End != nil {
			commits = append(commits, *span.End)
		}
	}
	// A rename ends one Span and begins the next.
	return slices.CompactFunc(commits, func(a, b Commit) bool { return a.Revision == b.Revision }), nil
}

func (l *Library) positionsIn(ctx context.Context, lineage *Lineage, span Span) ([]int, error) {
	// A commit that changes only an expert's origin touches no file.
	positions := append([]int{span.from}, lineage.madeFor[span.Name]...)
	if len(span.Commits) > 1 {
		last, err := l.Excerpt(ctx, span.Commits[len(span.Commits)-1].Revision, skills.ProfileUnit(span.Name))
		if err != nil {
			return nil, err
		}
		profile, _ := last.Pack.Profile(span.Name)
		profile.Name = span.Name // even if nothing else of it can be made out
		touching, err := l.touching(ctx, lineage,
			Query{From: last.Revision, Since: span.Commits[0].Revision, Units: profile.Units()})
		if err != nil {
			return nil, err
		}
		for _, commit := range touching {
			positions = append(positions, lineage.position[commit.Revision])
		}
	}
	return slices.DeleteFunc(positions, func(at int) bool { return at < span.from || at >= span.from+len(span.Commits) }), nil
}

// touching is Log, oldest first, for a Query of Profiles and Skills between revisions of a Lineage.
func (l *Library) touching(ctx context.Context, lineage *Lineage, q Query) ([]Commit, error) {
	if commits, ok := l.changes.find(ctx, l.local.history(), lineage, q); ok {
		return commits, nil
	}
	commits, err := l.Log(ctx, q)
	slices.Reverse(commits)
	return commits, err
}

// IndexHistory reads which Profiles and Skills each commit changed, and keeps that in memory. From then on, a history
// costs what it lists and the commits that are new, and no walk through all of them. That pays in a process that stays.
func (l *Library) IndexHistory(ctx context.Context) error {
	x := &l.changes
	x.mu.Lock()
	defer x.mu.Unlock()
	lineage, err := l.lineageNow(ctx)
	if err != nil {
		return err
	}
	x.read, x.byUnit, x.covered = map[edge]bool{}, map[skills.Unit][]edge{}, nil
	return x.cover(ctx, l.local.history(), lineage)
}

// An edge is a commit, with the one before it in a Lineage. What an edge changes is fixed, wherever main moves.
// That is not so of a commit alone, since a pull that brings it gives it another parent.
type edge struct{ revision, before Revision }

// A changeIndex holds the edges that change each Profile and Skill.
type changeIndex struct {
	mu      sync.Mutex
	read    map[edge]bool // nil while the index is not in use
	byUnit  map[skills.Unit][]edge
	covered *Lineage // the last one whose edges were all read
}

// find reports false if git has to be asked instead.
func (x *changeIndex) find(ctx context.Context, repo git.Git, lineage *Lineage, q Query) (_ []Commit, ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.read == nil || q.From == "" || x.cover(ctx, repo, lineage) != nil {
		return nil, false
	}
	var positions []int
	for _, unit := range q.Units {
		for _, s := range x.byUnit[unit] {
			at, onMain := lineage.position[s.revision]
			if onMain && s.before == lineage.revisionAt(at-1) &&
				at <= lineage.position[q.From] && (q.Since == "" || at > lineage.position[q.Since]) {
				positions = append(positions, at)
			}
		}
	}
	return lineage.commitsAt(positions), true
}

// cover reads the edges of a Lineage that have not been read.
func (x *changeIndex) cover(ctx context.Context, repo git.Git, lineage *Lineage) error {
	if x.covered == lineage {
		return nil
	}
	var asked strings.Builder
	unread := map[Revision]edge{}
	for at, commit := range lineage.commits {
		if s := (edge{commit.Revision, lineage.revisionAt(at - 1)}); !x.read[s] {
			unread[s.revision] = s
			fmt.Fprintln(&asked, strings.TrimSpace(fmt.Sprint(s.revision, " ", s.before)))
		}
	}
	out, err := repo.Run(ctx, strings.NewReader(asked.String()), append([]string{
		"diff-tree", "--stdin", "-r", "-z", "--root", "--name-only", "--no-renames", "--ignore-submodules=none", "--",
	}, unitFolders...)...)
	if err != nil {
		if ctx.Err() == nil { // one damaged tree fails all of this, but only some logs
			x.read = nil
		}
		return err
	}
	var current edge
	for field := range strings.SplitSeq(string(out), "\x00") { // a commit's id, and then the paths that it changes
		folder, rest, isPath := strings.Cut(field, "/")
		if !isPath {
			current = cmp.Or(unread[Revision(field)], current)
			continue
		}
		name, _, _ := strings.Cut(rest, "/")
		unit := skills.Unit(folder + "/" + name)
		if edges := x.byUnit[unit]; len(edges) == 0 || edges[len(edges)-1] != current {
			x.byUnit[unit] = append(edges, current)
		}
	}
	for _, s := range unread {
		x.read[s] = true
	}
	x.covered = lineage
	return nil
}
