package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/rs/zerolog"
)

const (
	// loanInterval is short because a refresh token works once: until both files
	// have the new one, the holder of the other cannot renew its login.
	loanInterval       = 250 * time.Millisecond
	maxCredentialBytes = 1 << 20
)

// A credentialFile is the JSON file in which an agent keeps its user's login.
//
// A sandbox is lent a copy. The file itself cannot be granted: agents replace it by
// renaming, which takes its whole folder, and an entry added to it could have the
// user's own agent run a program. Only renewed tokens find their way back.
type credentialFile struct {
	path string   // the user's own
	keys []string // those to lend; nil lends all
	// The copy is called name, in this folder of the launch's.
	folder, name string
	// shared gives all launches the same folder, for an agent that takes a lock there to renew its tokens.
	shared bool
	tokens tokenKeys
}

// tokenKeys name what a renewal changes in a login.
type tokenKeys struct{ access, refresh, expiry string }

// A lender keeps the copies of credential files in step with their originals. It is safe for concurrent use.
type lender struct {
	home string
	log  zerolog.Logger

	mu     sync.Mutex
	shared map[string]*loan // by the original's path
}

// A loan is one copy. The lender's lock guards its fields.
type loan struct {
	credentialFile
	root   *os.Root // an agent can put links in it
	dirs   *folders // of a shared loan
	lent   object   // what the copy was last given
	users  int
	timer  *time.Timer
	warned bool
}

// lend puts a copy of file in a launch's folder. end must be called once the agent has gone.
func (l *lender) lend(file credentialFile, launch string) (end func() error, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	folder := filepath.Join(launch, file.folder)
	n := l.shared[file.path]
	if n == nil {
		if n, err = l.begin(file, folder); err != nil {
			return nil, err
		}
	}
	n.users++
	if err = n.sync(); err == nil && file.shared {
		err = os.Symlink(n.root.Name(), folder)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lend the login in %s: %w", file.path, err), l.leave(n))
	}
	return func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.update(n)
		return l.leave(n)
	}, nil
}

func (l *lender) begin(file credentialFile, folder string) (n *loan, err error) {
	n = &loan{credentialFile: file}
	if file.shared { // in folders like a Task's, it is cleared away even if amux is killed
		dirs, err := makeFolders(context.Background(), l.home, Spec{Task: true})
		if err != nil {
			return nil, err
		}
		n.dirs, folder = &dirs, dirs.state
	}
	if err = os.MkdirAll(folder, 0o700); err == nil {
		n.root, err = os.OpenRoot(folder)
	}
	if err != nil {
		return nil, errors.Join(err, n.removeShared())
	}
	if file.shared {
		l.shared[file.path] = n
	}
	n.timer = time.AfterFunc(loanInterval, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if n.users > 0 {
			l.update(n)
			n.timer.Reset(loanInterval)
		}
	})
	return n, nil
}

func (l *lender) update(n *loan) {
	err := n.sync()
	if err != nil && !n.warned {
		l.log.Warn().Err(err).Str("file", n.path).Msg("could not keep an agent's login in step; you may have to log in again")
	}
	n.warned = err != nil
}

func (l *lender) leave(n *loan) error {
	if n.users--; n.users > 0 {
		return nil
	}
	n.timer.Stop()
	delete(l.shared, n.path)
	return errors.Join(n.root.Close(), n.removeShared())
}

func (n *loan) removeShared() error {
	if n.dirs == nil {
		return nil
	}
	return n.dirs.release()
}

// sync stores the tokens that the agent has renewed, and gives it what its user has changed.
func (n *loan) sync() error {
	own, err := readCredentials(os.OpenFile, n.path)
	if err != nil {
		return err
	}
	used, unreadable := readCredentials(n.root.OpenFile, n.name) // the agent may be in the middle of writing it
	if unreadable == nil && n.tokens.renew(own, n.lent, used) {
		path, err := filepath.EvalSymlinks(n.path)
		if err != nil {
			return err
		}
		if err := renameio.WriteFile(path, []byte(own.String()), 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
			return err
		}
	}
	maps.DeleteFunc(own, func(key string, _ any) bool { return n.keys != nil && !slices.Contains(n.keys, key) })
	if n.lent != nil && reflect.DeepEqual(own, n.lent) && (unreadable != nil || reflect.DeepEqual(own, used)) {
		return nil
	}
	if err := writeIn(n.root, n.name, []byte(own.String())); err != nil {
		return err
	}
	n.lent = own
	return nil
}

// renew puts the tokens that differ between lent and used into own, and reports whether there were any.
// A login that its user has renewed, replaced or removed meanwhile stays as the user left it.
func (k tokenKeys) renew(own, lent, used map[string]any) (renewed bool) {
	text := func(login map[string]any, key string) string {
		value, _ := login[key].(string)
		return value
	}
	tokens := func(login map[string]any) [2]string { return [2]string{text(login, k.access), text(login, k.refresh)} }
	if text(own, k.refresh) != "" {
		fresh := tokens(used)
		expiry, expires := used[k.expiry].(json.Number)
		if tokens(own) != tokens(lent) || fresh == tokens(own) || slices.Contains(fresh[:], "") || !expires {
			return false
		}
		own[k.access], own[k.refresh], own[k.expiry] = fresh[0], fresh[1], expiry
		return true
	}
	for name, value := range own {
		entry, _ := value.(map[string]any)
		lentEntry, _ := lent[name].(map[string]any)
		usedEntry, _ := used[name].(map[string]any)
		renewed = k.renew(entry, lentEntry, usedEntry) || renewed
	}
	return renewed
}

// readCredentials reads a missing file as one with no login.
func readCredentials(open func(string, int, fs.FileMode) (*os.File, error), name string) (object, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return object{}, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errors.New("it is not a file"), err)
	}
	var all object
	decoder := json.NewDecoder(io.LimitReader(file, maxCredentialBytes))
	decoder.UseNumber()
	if decoder.Decode(&all) != nil || all == nil { // the decoder's error could quote a token
		return nil, errors.New("it is not a JSON object")
	}
	return all, nil
}

// writeIn replaces a private file in a folder that an agent can change.
func writeIn(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	temporary := name + "." + rand.Text()
	if err := root.WriteFile(temporary, data, 0o600); err != nil {
		return err
	}
	if err := root.Rename(temporary, name); err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	return nil
}
