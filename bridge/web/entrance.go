package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// An Entrance gives out links to a home's page. It is a folder in the home, so any process that may write there
// can make one, and no sandboxed agent can. A link is a file named by the digest of its secret, and using it removes that.
// Nothing in the folder outlives the page.
type Entrance struct{ dir string }

// EntranceOf returns the Entrance of a home.
func EntranceOf(home string) Entrance { return Entrance{filepath.Join(home, "web")} }

const (
	linkPath = "/enter/"
	// linkLife bounds the harm of a link that was printed and never used.
	linkLife = time.Hour

	addressFile = "address"
	openerFile  = "open.html"
)

func (e Entrance) lock() *flock.Flock { return flock.New(e.dir + ".lock") }

// claim makes this process the one that serves the home's page, until release is called.
func (e Entrance) claim() (release func() error, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // Link holds the lock for a moment
	defer cancel()
	lock := e.lock()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("another amux already serves this home's page; `amux web --link` gives a link to it")
	} else if err != nil {
		return nil, err
	}
	release = func() error { return errors.Join(os.RemoveAll(e.dir), lock.Close()) }
	if err := errors.Join(os.RemoveAll(e.dir), os.Mkdir(e.dir, 0o700)); err != nil {
		return nil, errors.Join(err, release())
	}
	return release, nil
}

func (e Entrance) announce(address string) error {
	return os.WriteFile(filepath.Join(e.dir, addressFile), []byte(address), 0o600)
}

// Link returns an address that lets one browser in, once.
func (e Entrance) Link() (string, error) {
	lock := e.lock()
	defer lock.Close()
	unserved, err := lock.TryRLock()
	if err != nil {
		return "", err
	}
	address, err := os.ReadFile(filepath.Join(e.dir, addressFile))
	if unserved || err != nil {
		return "", errors.New("no amux serves this home's page; start one with `amux web`")
	}
	secret := rand.Text()
	return "http://" + string(address) + linkPath + secret, os.WriteFile(e.fileOf(secret), nil, 0o600)
}

func (e Entrance) fileOf(secret string) string {
	return filepath.Join(e.dir, fmt.Sprintf("link-%x", sha256.Sum256([]byte(secret))))
}

// use reports whether secret is that of a link, which then works no more.
func (e Entrance) use(secret string) bool {
	info, err := os.Stat(e.fileOf(secret))
	return err == nil && os.Remove(e.fileOf(secret)) == nil && time.Since(info.ModTime()) < linkLife
}

// OpenInBrowser has the user's browser open a link, if there is a screen to show it on. Any process can read
// another's arguments, so the browser is given only the name of a private file that leads there.
func (e Entrance) OpenInBrowser(link string) error {
	opener := os.Getenv("BROWSER")
	if runtime.GOOS == "darwin" {
		opener = cmp.Or(opener, "open")
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		opener = cmp.Or(opener, "xdg-open")
	}
	if opener == "" {
		return nil
	}
	file := filepath.Join(e.dir, openerFile)
	page := `<!doctype html><meta http-equiv="refresh" content="0; url=` + html.EscapeString(link) + `">`
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		return err
	}
	browser := exec.Command(opener, file)
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C ends amux, and not the browser
	if err := browser.Start(); err != nil {
		return err
	}
	go func() { _ = browser.Wait() }() // the link has been printed too
	return nil
}
