package setup

import (
	"strings"
	"testing"
)

func TestAnAddressIsPrintedAsEveryInstallerTakesIt(t *testing.T) {
	for address, want := range map[string]struct{ usable, alias string }{
		"https://host/team/x":            {"https://host/team/x.git", ""},
		"https://host/team/x.git/":       {"https://host/team/x.git", ""},
		"git@host:team/x.git":            {"git@host:team/x.git", ""},
		"ssh://git@host/srv/x.git":       {"git@host:/srv/x.git", ""},
		"ssh://git@host/~me/x.git":       {"git@host:~me/x.git", ""},
		"ssh://git@host:2222/team/x.git": {"git@host:/team/x.git", "url.ssh://git@host:2222/team/x.git.insteadOf git@host:/team/x.git"},
		"work:team/x.git":                {"git@work:team/x.git", "url.work:team/x.git.insteadOf git@work:team/x.git"},
		"https://host/org/p/_git/x":      {"https://host/org/p/_git/x", ""},
		"file:///srv/x.git":              {},
		"/srv/x.git":                     {},
	} {
		usable, first, ok := installable(address)
		if ok != (want.usable != "") || ok && usable != want.usable ||
			(first == "") != (want.alias == "") || !strings.Contains(first, want.alias) {
			t.Errorf("%s gives %q, %q, %t", address, usable, first, ok)
		}
	}
}
