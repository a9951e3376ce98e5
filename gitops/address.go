package gitops

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/refusal"
)

// An Address says where a source is: a path on this machine, or a git URL. It
// prints without a credential, so it may be shown and stored.
type Address struct {
	location string // an absolute path, or a URL
	login    *url.Userinfo
	ref      string // a branch, a tag or a commit; empty for the default branch
	page     string // a ref and the path after it, until [Library.Locate] tells them apart
}

var (
	schemes = []string{"https", "http", "ssh", "git", "file"}
	// scpLike is git's short form of an ssh URL. Neither the host nor the path can pass for an option.
	scpLike = regexp.MustCompile(`^(?:\w[\w.+-]*@)?\w[\w.-]*:[^:@-][^@]*$`)
)

// ParseAddress reads a path or a git URL as a person typed it. Its refusals never
// quote what may be a URL, since that may hold a password.
func ParseAddress(typed string) (Address, error) {
	invalid := refusal.New(refusal.InvalidRequest,
		"That is not a source. Name a folder, a file, or a git URL such as https://HOST/PATH or git@HOST:PATH.")
	if typed == "" || !isPlain(typed) {
		return Address{}, invalid
	}
	if _, err := os.Lstat(typed); err == nil || filepath.IsAbs(typed) || !strings.Contains(typed, ":") {
		location, err := filepath.Abs(typed)
		return Address{location: location}, err
	}
	if !strings.Contains(typed, "://") {
		if !scpLike.MatchString(typed) {
			return Address{}, invalid
		}
		return Address{location: typed}, nil
	}
	u, err := url.Parse(typed)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.RawQuery+u.Fragment != "" || (u.Host == "") != (u.Scheme == "file") {
		return Address{}, invalid
	}
	password, _ := u.User.Password()
	if strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-") || !isPlain(u.User.Username()+password+u.Path) {
		return Address{}, invalid
	}
	var a Address
	if u.Scheme == "ssh" && u.User != nil {
		u.User = url.User(u.User.Username()) // keep the user name, which is not secret
	} else {
		a.login, u.User = u.User, nil
	}
	a.location = u.String()
	return a, nil
}

// isPlain reports whether text has no character that a terminal, a trailer or git's protocols
// would treat specially.
func isPlain(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// String returns what [ParseSource] reads back as the same repository and ref.
func (a Address) String() string {
	if a.ref != "" {
		return a.location + "#" + a.ref
	}
	return a.location
}

func (a Address) isLocal() bool { return filepath.IsAbs(a.location) }

// repositoryName is the name of the folder that git clone would make.
func (a Address) repositoryName() string {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(a.location, "/"), ".git"), "/")
	name = path.Base(strings.ReplaceAll(name, ":", "/"))
	if unescaped, err := url.PathUnescape(name); err == nil {
		return unescaped
	}
	return name
}
