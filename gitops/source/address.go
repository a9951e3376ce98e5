package source

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// An Address says where a source is: a path on this machine, or a git URL. It
// prints without a credential, so it may be shown and stored.
type Address struct {
	location string // an absolute path, or a URL
	login    *url.Userinfo
	ref      string // a branch, a tag or a commit; empty for the default branch
	page     string // a ref and the path after it, until [Locate] tells them apart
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
	if typed == "" || !git.IsPlain(typed) {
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
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.RawQuery+u.Fragment != "" ||
		(u.Host == "") != (u.Scheme == "file") {
		return Address{}, invalid
	}
	password, _ := u.User.Password()
	if strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-") ||
		!git.IsPlain(u.User.Username()+password+u.Path) {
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

// String returns what [Parse] reads back as the same repository and ref.
func (a Address) String() string {
	if a.ref != "" {
		return a.location + "#" + a.ref
	}
	return a.location
}

// Remote returns a as git is given it, with its login.
func (a Address) Remote(attended bool) git.Remote {
	return git.Remote{URL: a.location, Login: a.login, Attended: attended}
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

var (
	// shorthand is OWNER/REPO on GitHub. An expert's name looks the same, and so does a file in a folder.
	shorthand    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*/\w[\w.-]*$`)
	notShorthand = regexp.MustCompile(`(?i)^(local|builtin)/|\.(md|toml|zip|skill)$`)
	// noScheme is an address as a browser's bar shows it.
	noScheme = regexp.MustCompile(`(?i)^(www\.)?(github\.com|gitlab\.com|bitbucket\.org|gitee\.com|codeberg\.org)/`)
	download = regexp.MustCompile(`(?i)\.(zip|skill|tar\.gz|tgz)$`)

	// Each of these splits the path of a page into the repository's, and a ref with a path after it.
	pages = []*regexp.Regexp{
		regexp.MustCompile(`^(/.+?)/-/(?:tree|blob|raw|blame|commits?|tags)/(.+)$`),               // GitLab, whose groups nest
		regexp.MustCompile(`^(/[^/]+/[^/]+)/(?:src|raw)/(?:branch|tag|commit)/(.+)$`),             // Gitea and Forgejo
		regexp.MustCompile(`^(/[^/]+/[^/]+)/(?:tree|blob|raw|blame|commits?|releases/tag)/(.+)$`), // GitHub and Gitee
	}
	// otherPage is a page of a repository on GitHub or GitLab that shows none of its files.
	otherPage   = regexp.MustCompile(`^github\.com/[^/]+/[^/]+/(pulls?|issues|discussions|actions|releases|tags|branches|compare|wiki)(/|$)|/-/`)
	pagesByHost = map[string]*regexp.Regexp{
		"bitbucket.org": regexp.MustCompile(`^(/[^/]+/[^/]+)/src/(.+)$`),
		githubRaw:       regexp.MustCompile(`^(/[^/]+/[^/]+)/(.+)$`),
	}
)

const github, githubRaw = "github.com", "raw.githubusercontent.com"

// Parse reads the address of something to import. Besides a path or a git URL, it takes what people paste:
// the page of a folder or a file on a git host, a query string, #REF, ~/, and OWNER/REPO unless that
// could be a path here.
func Parse(typed string) (Address, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(typed, "~/") &&
		!exists(typed) { // no shell reads a chat's command
		typed = home + typed[1:]
	}
	if exists(typed) || !git.IsPlain(typed) {
		return ParseAddress(typed)
	}
	rest, fragment, _ := strings.Cut(strings.TrimSpace(typed), "#")
	if first, _, _ := strings.Cut(rest, "/"); noScheme.MatchString(rest) && !exists(first) {
		rest = "https://" + rest
	} else if shorthand.MatchString(rest) && !notShorthand.MatchString(rest) && !exists(first) {
		rest = "https://" + github + "/" + rest
	}
	if strings.HasPrefix(rest, "https://") || strings.HasPrefix(rest, "http://") {
		return parseWebAddress(rest, fragment)
	}
	a, err := ParseAddress(rest)
	if err != nil || a.isLocal() && !exists(rest) {
		return ParseAddress(typed)
	}
	return a.At(fragment)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func parseWebAddress(typed, fragment string) (Address, error) {
	typed, _, hasQuery := strings.Cut(typed, "?")
	a, err := ParseAddress(typed)
	if err != nil {
		return Address{}, err
	}
	u, err := url.Parse(a.location)
	if err != nil {
		return Address{}, err
	}
	patterns := pages
	if own := pagesByHost[u.Host]; own != nil {
		patterns = []*regexp.Regexp{own}
	}
	for _, pattern := range patterns {
		if match := pattern.FindStringSubmatch(strings.TrimRight(u.Path, "/")); match != nil && !strings.HasSuffix(match[2], ".git") {
			u.Path, u.RawPath, a.page = match[1], "", match[2]
			break
		}
	}
	if u.Host == githubRaw || u.Host == "www."+github {
		u.Host = github
	}
	a.location = u.String()
	switch {
	case a.page == "" && download.MatchString(u.Path):
		return Address{}, refusal.New(refusal.InvalidRequest,
			"That is the address of a download. Save the file and name it, or name its repository.")
	case a.page == "" && otherPage.MatchString(u.Host+u.Path):
		return Address{}, refusal.New(refusal.InvalidRequest,
			"That page shows no files. Name its repository, or the page of a branch, a folder or a file.")
	case a.page != "" || hasQuery || fragment == "readme": // the fragment is a place on the page
		return a, nil
	}
	return a.At(fragment)
}

// At returns the address of a branch, a tag or a commit of a's repository. An empty ref changes nothing.
func (a Address) At(ref string) (Address, error) {
	if ref == "" {
		return a, nil
	}
	ref = shortRef(ref)
	if !git.IsBranchName(ref) && ref != head {
		return Address{}, refusal.New(refusal.InvalidRequest,
			"That is not the name of a branch, a tag or a commit. Write one as git does, such as main or v1.2.")
	}
	if a.isLocal() {
		if !isBare(a.location) && !exists(filepath.Join(a.location, ".git")) {
			return Address{}, refusal.New(refusal.InvalidRequest,
				"%s is not the top of a git repository, so it has no %s. Name a repository, or leave the ref out.", a, ref)
		}
		a.location = (&url.URL{Scheme: "file", Path: a.location}).String()
	}
	a.ref = ref
	return a, nil
}

// head stands for the default branch.
const head = "HEAD"

func shortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
}

// SameSource reports whether two addresses lead to one folder or repository, at whichever ref.
func (a Address) SameSource(other Address) bool {
	plain := func(a Address) string {
		return strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(a.location, "file://"), "/"), ".git")
	}
	return plain(a) == plain(other)
}

// splitPage tells the ref in a page's address from the path after it. A ref may hold slashes,
// so this takes the longest of the repository's refs that fits, or else one element.
func splitPage(page string, refs []string) (ref, inside string) {
	page = shortRef(page)
	for _, name := range refs {
		if strings.HasPrefix(page+"/", name+"/") && len(name) > len(ref) {
			ref = name
		}
	}
	first, _, _ := strings.Cut(page, "/")
	ref = cmp.Or(ref, first)
	return ref, strings.TrimPrefix(page[len(ref):], "/")
}
