package experts

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/keyscan"
	"amux/skills/spelling"
)

// A Source is some of an Item's files, at one revision.
type Source struct {
	Of       Item
	Revision gitops.Revision
	// Files has the Wanted ones first.
	Files []Entry
	keys  keyscan.Scanner
}

// Read returns one of the Files as a person is shown it, with <key> in place of each key.
func (s Source) Read(file Entry) ([]byte, error) {
	data, err := file.Read()
	return []byte(s.keys.Hider("")(string(data))), err
}

// Show returns to an owner an expert's Profile and instructions, or a Skill's SKILL.md, and the names of its other files.
// With a path, it returns that file, or the names in that folder. which is as for Former; empty means now.
func (c *Catalog) Show(ctx context.Context, caller turn.Caller, item Item, which, name string) (Source, error) {
	if err := caller.Authorize(); err != nil {
		return Source{}, err
	}
	then, err := c.contents(ctx, caller, item, which)
	if err != nil {
		return Source{}, err
	}
	paths, err := filesOf(then.view.FS, then.units)
	if err != nil {
		return Source{}, err
	}
	wanted := then.main
	if name != "" {
		if item.Skill == "" { // an expert takes defaults from it
			paths = append(paths, string(skills.ManifestUnit))
		}
		if paths, err = under(name, paths, item); err != nil {
			return Source{}, err
		}
		wanted = []string{path.Clean(name)}
	}
	source := Source{Of: item, Revision: then.view.Revision, keys: c.Keys}
	for _, file := range wanted {
		if at := slices.Index(paths, file); at >= 0 {
			source.Files, paths = append(source.Files, Entry{file, true, then.view.FS}), slices.Delete(paths, at, at+1)
		}
	}
	for _, file := range paths {
		source.Files = append(source.Files, Entry{file, false, then.view.FS})
	}
	return source, nil
}

// contents says where an Item's files are at one revision.
type contents struct {
	view  *gitops.View
	units []skills.Unit
	main  []string // the files that are shown unless another is asked for
}

func (c *Catalog) contents(ctx context.Context, caller turn.Caller, item Item, which string) (contents, error) {
	if item.Skill != "" {
		return c.skillContents(ctx, caller, item, which)
	}
	then, err := c.version(ctx, caller, item.Expert, which)
	found := contents{view: then.View, units: then.Profile.Units()}
	for _, file := range append([]string{"profile.yaml"}, then.Profile.Instructions...) {
		found.main = append(found.main, path.Join(string(skills.ProfileUnit(then.Profile.Name)), file))
	}
	return found, err
}

// version returns an expert at the revision that which names. If which is empty, it returns
// the expert as it is now, which may be a builtin one, and reads no history.
func (c *Catalog) version(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) (Former, error) {
	if which != "" {
		return c.formerExcerpt(ctx, caller, expert, which)
	}
	now, err := ViewAt(ctx, c.Library, expert.Namespace, "")
	if err != nil {
		return Former{}, err
	}
	snapshot, unknown := now.Snapshot(expert)
	if unknown == nil {
		return Former{now.View, snapshot.Profile, now}, caller.MaySee(snapshot.Labels)
	} else if expert.Namespace != skills.Local {
		return Former{}, unknown
	}
	p, err := c.pastOf(ctx, caller, expert)
	if err != nil {
		return Former{}, err
	}
	return Former{}, refusal.New(refusal.NotFound,
		"%s has been retired. To see it as it was, name its last revision, %s.", expert, p.id.Last().Short())
}

// filesOf lists the files of those Units that are there.
func filesOf(fsys fs.FS, units []skills.Unit) (paths []string, _ error) {
	for _, unit := range units {
		err := fs.WalkDir(fsys, string(unit), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				paths = append(paths, name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return paths, nil
}

// under returns those of an Item's paths that are name, or in the folder name.
func under(name string, paths []string, item Item) ([]string, error) {
	name = path.Clean(name)
	outside := func(file string) bool { return file != name && !strings.HasPrefix(file, name+"/") }
	if found := slices.DeleteFunc(slices.Clone(paths), outside); len(found) > 0 {
		return found, nil
	}
	near, ok := spelling.Nearest(name, paths)
	sameName := func(file string) bool { return strings.EqualFold(path.Base(file), path.Base(name)) }
	if at := slices.IndexFunc(paths, sameName); !ok && at >= 0 {
		near, ok = paths[at], true
	}
	if ok {
		return nil, refusal.New(refusal.NotFound, "%s has no file %q. Did you mean %s?", item, name, near)
	}
	return nil, refusal.New(refusal.NotFound,
		"%s has no file %q. A path starts at the Pack's root; leave it out to see all its files.", item, name)
}
