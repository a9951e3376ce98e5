package gitops

import (
	"context"
	"regexp"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

var revisionPrefix = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)

// Resolve returns the local Pack's revision whose id begins with prefix, whether
// or not it is in main's history.
func (l *Library) Resolve(ctx context.Context, prefix string) (Revision, error) {
	if err := checkPrefix(prefix); err != nil {
		return "", err
	}
	objects, err := l.local.git.Line(ctx, nil, "rev-parse", "--disambiguate="+strings.ToLower(prefix))
	if err != nil {
		return "", err
	}
	var commits []Commit
	for id := range strings.FieldsSeq(objects) {
		if tree, err := l.local.objects.TreeOf(Revision(id).id()); err != nil {
			return "", err
		} else if tree != (git.ID{}) {
			commits = append(commits, Commit{Revision: Revision(id)})
		}
	}
	return ResolveAmong(prefix, commits)
}

// ResolveAmong returns the revision of the one commit whose id begins with prefix,
// which is at least 4 hex digits in either case. Every error is a refusal.
func ResolveAmong(prefix string, commits []Commit) (Revision, error) {
	if err := checkPrefix(prefix); err != nil {
		return "", err
	}
	var found Revision
	lower := strings.ToLower(prefix)
	for _, commit := range commits {
		if !strings.HasPrefix(string(commit.Revision), lower) {
			continue
		} else if found != "" {
			return "", refusal.New(refusal.InvalidRequest, "Several revisions begin with %s. Give more digits.", prefix)
		}
		found = commit.Revision
	}
	if found == "" {
		return "", noRevision(Revision(prefix))
	}
	return found, nil
}

func checkPrefix(prefix string) error {
	if !revisionPrefix.MatchString(prefix) {
		return refusal.New(refusal.InvalidRequest, "%q is not a revision. Give a commit's id, or at least its first 4 digits.", prefix)
	}
	return nil
}
