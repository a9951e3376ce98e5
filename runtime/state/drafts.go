package state

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Drafts holds what owners have typed in /edit and not yet published: one Draft for each expert, and one with
// the empty name for the Skills that no expert uses. They are folders beside the database, edits/NAME, in which
// the editor works, so that not even a crash loses what was saved.
type Drafts struct{ dir string }

// Drafts returns the Drafts of s.
func (s *Store) Drafts() Drafts { return Drafts{filepath.Join(filepath.Dir(s.path), "edits")} }

// A Draft is the files of one expert, as an owner has left them.
type Draft struct {
	Files skills.Files `json:"-"`
	// Published is what the library had of them, and Opened what the editor was last opened on.
	// The two differ if that was a preview.
	Published skills.Files `json:"published"`
	Opened    skills.Files `json:"opened"`
	// Session is the one that last opened it.
	Session turn.SessionID `json:"session"`
}

const (
	draftFormat = 1
	draftFile   = "draft.json"
	draftFolder = "files"
	// unusedSkills is no valid name of an expert.
	unusedSkills = "_skills"
)

type draftRecord struct {
	Format int `json:"format"`
	Draft
}

func (ds Drafts) path(name skills.Name, rest ...string) string {
	return filepath.Join(ds.dir, cmp.Or(string(name), unusedSkills), filepath.Join(rest...))
}

// Folder returns where a draft's files are, laid out as in a Pack.
func (ds Drafts) Folder(name skills.Name) string { return ds.path(name, draftFolder) }

// Lock keeps others from changing or removing a draft, until it is closed. It refuses if one of them holds it.
func (ds Drafts) Lock(name skills.Name) (*flock.Flock, error) {
	if err := os.MkdirAll(ds.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(ds.path(name) + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = refusal.New(refusal.InvalidRequest, "%s is open in another editor. Close that first.", ds.Folder(name))
	}
	return lock, err
}

// Get returns an expert's draft, or nil if it has none. If only its Files cannot be read, it returns the rest with the error.
func (ds Drafts) Get(name skills.Name) (*Draft, error) {
	data, err := os.ReadFile(ds.path(name, draftFile))
	if _, missing := os.Stat(ds.Folder(name)); errors.Is(missing, fs.ErrNotExist) {
		return nil, nil
	}
	var record draftRecord
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("the edits in %s cannot be reopened (%w); copy what you need, and delete that folder",
			ds.path(name), err)
	} else if record.Format > draftFormat {
		return nil, fmt.Errorf("a newer amux wrote %s (format %d); upgrade amux", ds.path(name), record.Format)
	}
	record.Files, err = readDraft(os.DirFS(ds.Folder(name)), record.Opened)
	return &record.Draft, err
}

// litter matches what editors and file managers leave: backup, swap and lock files, and their settings beside the Pack's folders.
var litter = regexp.MustCompile(`^\.|(^|/)(\.#[^/]*|#[^/]*#|\.[^/]*\.(sw[a-p]|swx|kate-swp)|\.DS_Store)$|~$`)

// readDraft reads every file but new litter. The pipeline refuses those that a Pack has no place for.
func readDraft(folder fs.FS, known skills.Files) (skills.Files, error) {
	files := skills.Files{}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if _, isKnown := known[name]; err != nil || entry.IsDir() || !isKnown && litter.MatchString(name) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return refusal.New(refusal.ForbiddenPath, "%s is not a regular file. Put a copy in its place.", name)
		}
		data, err := fs.ReadFile(folder, name)
		files[name] = skills.File{Data: data, Executable: executable(info)}
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// Save stores a draft in place of the expert's last. If its Files are nil, the folder stays as it is.
func (ds Drafts) Save(name skills.Name, draft Draft) error {
	data, err := json.Marshal(draftRecord{draftFormat, draft})
	if err != nil {
		return err
	}
	if draft.Files == nil {
		return renameio.WriteFile(ds.path(name, draftFile), data, 0o600)
	}
	next := ds.path(name) + ".next"
	err = errors.Join(os.RemoveAll(next), draft.Files.Write(filepath.Join(next, draftFolder)))
	if err := errors.Join(err, renameio.WriteFile(filepath.Join(next, draftFile), data, 0o600)); err != nil {
		return err
	}
	last, err := ds.moveAside(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(next, ds.path(name)); err != nil {
		return err
	}
	return os.RemoveAll(last)
}

// SetAside leaves an expert with no draft, and returns the folder that now has its files. amux never removes that.
func (ds Drafts) SetAside(name skills.Name) (folder string, err error) {
	dir, err := ds.moveAside(name)
	return filepath.Join(dir, draftFolder), err
}

func (ds Drafts) moveAside(name skills.Name) (string, error) {
	dir := ds.path(name) + ".old-" + strings.ToLower(rand.Text()[:8])
	return dir, os.Rename(ds.path(name), dir)
}

// Remove deletes a draft whose lock the caller holds.
func (ds Drafts) Remove(name skills.Name) error { return os.RemoveAll(ds.path(name)) }

// RemoveIf deletes an expert's draft if it has one that no editor has open, and done agrees. It reports whether it did.
func (ds Drafts) RemoveIf(name skills.Name, done func(*Draft) bool) (bool, error) {
	if _, err := os.Stat(ds.Folder(name)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	lock, err := ds.Lock(name)
	if refusal.Is(err, refusal.InvalidRequest) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer lock.Close()
	if draft, err := ds.Get(name); draft == nil || !done(draft) {
		return false, err
	}
	return true, ds.Remove(name)
}

// Names returns the experts that may have a draft.
func (ds Drafts) Names() (names []skills.Name, _ error) {
	entries, err := os.ReadDir(ds.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, err := skills.ParseName(entry.Name()); err == nil {
			names = append(names, name)
		} else if entry.Name() == unusedSkills {
			names = append(names, "")
		}
	}
	return names, err
}

// In reports whether a Pack has all that the draft changes.
func (d *Draft) In(pack fs.FS) bool { return d.Files != nil && changeIsIn(pack, d.Published, d.Files) }

// OpenedIn reports whether a Pack has the change of the preview that the draft was opened on.
func (d *Draft) OpenedIn(pack fs.FS) bool { return changeIsIn(pack, d.Published, d.Opened) }

// changeIsIn reports whether pack has every line that was added between two versions, and lacks those that
// were removed. Where lines were only moved or respaced, it must have the later file exactly.
func changeIsIn(pack fs.FS, from, to skills.Files) bool {
	paths := skills.Files{}
	maps.Copy(paths, from)
	maps.Copy(paths, to)
	for path := range paths {
		before, after := from[path], to[path]
		data, _ := fs.ReadFile(pack, path) // a missing file has no lines
		if before.Executable != after.Executable && after.Data != nil {
			if info, err := fs.Stat(pack, path); err != nil || executable(info) != after.Executable {
				return false
			}
		}
		if bytes.Equal(before.Data, after.Data) || bytes.Equal(data, after.Data) {
			continue
		}
		was, wanted, has := countLines(before.Data), countLines(after.Data), countLines(data)
		if maps.Equal(was, wanted) {
			return false
		}
		for _, lines := range []map[string]int{was, wanted} {
			for line := range lines {
				if n := wanted[line]; n > was[line] && has[line] < n || n < was[line] && has[line] > n {
					return false
				}
			}
		}
	}
	return true
}

func executable(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 }

func countLines(data []byte) map[string]int {
	counts := map[string]int{}
	for line := range bytes.Lines(data) {
		if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 {
			counts[string(line)]++
		}
	}
	return counts
}
