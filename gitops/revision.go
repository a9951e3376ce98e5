package gitops

import (
	"fmt"
	"regexp"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// A Revision is the id of a commit on a Pack's main branch.
type Revision string

// A TreeID is git's id for the whole content of a Pack.
type TreeID string

var objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// ParseRevision accepts only a full commit id.
func ParseRevision(s string) (Revision, error) {
	if !objectID.MatchString(s) {
		return "", fmt.Errorf("%q is not a revision, which is 40 hexadecimal digits", s)
	}
	return Revision(s), nil
}

// Short is the abbreviation that people are shown.
func (r Revision) Short() string { return fmt.Sprintf("%.7s", string(r)) }

// id returns the zero ID unless r is a full commit id.
func (r Revision) id() git.ID {
	id, _ := git.ParseID(string(r))
	return id
}

var revisionPrefix = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)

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
