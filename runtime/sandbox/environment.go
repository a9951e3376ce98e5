package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	localeVariables = []string{"LANG", "LANGUAGE", "TZ"} // and LC_*
	proxyVariables  = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
)

// Environment makes a home and a temporary folder in private, which the Command
// must be allowed to write, and returns the variables that name them. Of amux's own
// it adds only PATH, the locale, the time zone and, with a network, the proxies.
func Environment(private string, network bool) ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		isLocale := slices.Contains(localeVariables, name) || strings.HasPrefix(name, "LC_")
		isProxy := slices.Contains(proxyVariables, strings.ToUpper(name))
		return !isLocale && (!network || !isProxy)
	})
	path := strings.Join(searchPath(os.Environ()), string(filepath.ListSeparator))
	home, temporary := filepath.Join(private, "home"), filepath.Join(private, "tmp")
	return append(env, "PATH="+path, "HOME="+home, "TMPDIR="+temporary), errors.Join(mkdir(home), mkdir(temporary))
}

// mkdir accepts whatever is there already, since that is the last command's to arrange.
func mkdir(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	return os.MkdirAll(dir, 0o700)
}
