package agent

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"amux/skills"
)

func TestOnlyRenewedTokensReturnFromALoan(t *testing.T) {
	const (
		first  = `{"a":{"access":"a1","expires":1,"refresh":"r1","url":"home"},"b":{"id":12345678901234567890}}`
		second = `{"a":{"access":"a2","expires":2,"refresh":"r2","url":"home"},"b":{"id":12345678901234567890}}`
		other  = `{"a":{"access":"a9","expires":1,"refresh":"r9"}}`
	)
	for name, c := range map[string]struct{ agent, user, want string }{
		"renewed":            {second, first, second},
		"more than tokens":   {`{"a":{"access":"a2","expires":2,"refresh":"r2","url":"away"},"new":{"type":"wellknown"}}`, first, second},
		"emptied":            {`{"a":{"access":"","expires":0,"refresh":""}}`, first, first},
		"half written":       {second[:30], first, first},
		"the user logged in": {second, other, other},
		"the user left":      {second, `{}`, `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			own, dir := filepath.Join(t.TempDir(), "auth.json"), t.TempDir()
			file := credentialFile{path: own, keys: []string{"a"}, name: "auth.json", tokens: tokenKeys{"access", "refresh", "expires"}}
			n, lent := &loan{credentialFile: file, root: must(os.OpenRoot(dir))}, filepath.Join(dir, "auth.json")
			defer n.root.Close()
			equal(t, os.WriteFile(own, []byte(first), 0o600), nil)
			equal(t, n.sync(), nil)
			equal(t, string(must(os.ReadFile(lent))), `{"a":{"access":"a1","expires":1,"refresh":"r1","url":"home"}}`)

			equal(t, os.WriteFile(lent, []byte(c.agent), 0o600), nil)
			equal(t, os.WriteFile(own, []byte(c.user), 0o600), nil)
			equal(t, n.sync(), nil)
			equal(t, string(must(os.ReadFile(own))), c.want)
			if c.user != first {
				equal(t, string(must(os.ReadFile(lent))), c.user)
			}
		})
	}
}

func TestLaunchesShareALoanThatNoneCanMisuse(t *testing.T) {
	user, home, first, second := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	login, private := `{"access":"a1","expires":1,"refresh":"r1"}`, `{"access":"a2","expires":2,"refresh":"r2"}`
	equal(t, skills.Files{"auth.json": {Data: []byte(login)}, "private": {Data: []byte(private)}}.Write(user), nil)
	l := &lender{home: home, log: zerolog.Nop(), shared: map[string]*loan{}}
	file := credentialFile{path: user + "/auth.json", folder: "login", name: "auth.json", shared: true, tokens: tokenKeys{"access", "refresh", "expires"}}
	endFirst, endSecond := must(l.lend(file, first)), must(l.lend(file, second))
	equal(t, must(filepath.EvalSymlinks(first+"/login")), must(filepath.EvalSymlinks(second+"/login")))

	equal(t, os.Symlink(user+"/private", first+"/login/link"), nil)
	equal(t, os.Rename(first+"/login/link", first+"/login/auth.json"), nil)
	equal(t, endFirst(), nil)
	equal(t, syscall.Mkfifo(second+"/login/pipe", 0o600), nil)
	equal(t, os.Rename(second+"/login/pipe", second+"/login/auth.json"), nil)
	equal(t, endSecond(), nil)
	equal(t, string(must(os.ReadFile(user+"/auth.json"))), login)
	equal(t, string(must(os.ReadFile(user+"/private"))), private)
	equal(t, len(must(os.ReadDir(filepath.Join(home, launchesDir)))), 0)
}
