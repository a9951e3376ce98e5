package gitops

import (
	"fmt"
	"regexp"

	"amux/gitops/internal/git"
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
