package gitops

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"amux/gitops/refusal"
)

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

// ParseSource is [ParseAddress] for something to import. It also reads what people paste: the page of
// a folder or a file on a git host, a query string, #REF, ~/, and OWNER/REPO unless that could be a path here.
func ParseSource(typed string) (Address, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(typed, "~/") && !exists(typed) { // no shell reads a chat's command
		typed = home + typed[1:]
	}
	if exists(typed) || !isPlain(typed) {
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
		return Address{}, refusal.New(refusal.InvalidRequest, "That is the address of a download. Save the file and name it, or name its repository.")
	case a.page == "" && otherPage.MatchString(u.Host+u.Path):
		return Address{}, refusal.New(refusal.InvalidRequest, "That page shows no files. Name its repository, or the page of a branch, a folder or a file.")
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
	if _, err := ParseBranch(ref); err != nil && ref != head {
		return Address{}, refusal.New(refusal.InvalidRequest, "That is not the name of a branch, a tag or a commit. Write one as git does, such as main or v1.2.")
	}
	if a.isLocal() {
		if !isBare(a.location) && !exists(filepath.Join(a.location, ".git")) {
			return Address{}, refusal.New(refusal.InvalidRequest, "%s is not the top of a git repository, so it has no %s. Name a repository, or leave the ref out.", a, ref)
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
