package gitops

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"amux/gitops/internal/git"
	"amux/skills"
)

// An Ancestor is a commit that the library descends from. It may have been pulled, so nobody has vouched for its text.
type Ancestor struct {
	Commit
	Files []FileChange // none for a merge
}

// A FileChange is what a commit did to one file. A new file has no From, and a deleted one no To.
type FileChange struct{ From, To string }

// Ancestry returns every commit up to head, on both sides of each merge. Each comes after its parents, and otherwise
// they are in the order of their dates. If head follows since with no merge between, the Ancestry of since is the
// front of that list. Then it returns only what came later, and says so.
func (l *Library) Ancestry(ctx context.Context, since, head Revision) (ancestors []Ancestor, continues bool, _ error) {
	commits := string(head)
	if continues = l.followsStraight(ctx, since, head); continues {
		commits = string(since + ".." + head)
	}
	out, err := l.local.git.Run(ctx, nil, "log", "-z", "--reverse", "--date-order", "--root", "-M", "--name-status",
		"--format="+commitFormat, commits, "--")
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; {
		status := strings.TrimSpace(fields[0])
		if _, err := ParseRevision(status); err == nil && len(fields) >= commitFields {
			ancestors, fields = append(ancestors, Ancestor{Commit: parseCommit(fields)}), fields[commitFields:]
			continue
		} else if status == "" || len(ancestors) == 0 {
			fields = fields[1:]
			continue
		}
		change, used := FileChange{fields[1], fields[1]}, 2
		switch status[0] {
		case 'A':
			change.From = ""
		case 'D':
			change.To = ""
		case 'R':
			change.To, used = fields[2], 3
		}
		last := &ancestors[len(ancestors)-1]
		last.Files, fields = append(last.Files, change), fields[used:]
	}
	return ancestors, continues, err
}

// followsStraight reports whether it is certain that since leads to head through commits with one parent each.
func (l *Library) followsStraight(ctx context.Context, since, head Revision) bool {
	if since == "" || head == "" {
		return false
	}
	out, err := l.local.git.Run(ctx, nil, "rev-list", "--parents", string(since+".."+head), "--")
	for line := range strings.Lines(string(out)) {
		commit, parents, _ := strings.Cut(strings.TrimSpace(line), " ")
		if Revision(commit) != head {
			return false
		}
		head = Revision(parents)
	}
	return err == nil && head == since
}

// UnitAt returns the files that a Unit had at any revision of the Ancestry, which may be none.
func (l *Library) UnitAt(revision Revision, unit skills.Unit) (skills.Files, error) {
	root, err := l.local.objects.TreeOf(revision.id())
	if err != nil {
		return nil, err
	} else if root == (git.ID{}) {
		return nil, noRevision(revision)
	}
	files, err := skills.ReadUnits(git.FS{Store: l.local.objects, Root: root}, unit)
	if errors.Is(err, fs.ErrNotExist) {
		return skills.Files{}, nil
	}
	return files, err
}
