package interop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const maxLinkHops = 40 // as in Linux

// resolve returns the file or folder that name leads to, which must be within the folder
// boundary. It reads each link itself, so nothing outside the Source is touched. Its errors
// complete a sentence about name.
func (s Source) resolve(name, boundary string) (file, error) {
	at := name
	for range maxLinkHops {
		if root := s.Dir + "/"; !fs.ValidPath(at) {
			if s.Dir != "" && !path.IsAbs(at) {
				at = path.Join(root, at)
			}
			if s.Dir == "" || !strings.HasPrefix(at, root) {
				return file{}, leadsOut(at)
			}
			at = at[len(root):]
		}
		info, next, err := s.step(at)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return file{}, fmt.Errorf("is a symbolic link that leads nowhere (%w)", err)
		case err != nil:
			return file{}, errors.New(unreadable(err))
		case info == nil:
			at = next
		case !within(at, boundary):
			return file{}, leadsOut(path.Join(s.Dir, at))
		default:
			return file{name, at, fs.FileInfoToDirEntry(info)}, nil
		}
	}
	return file{}, errCircle
}

var errCircle = errors.New("is a symbolic link that leads in a circle")

func leadsOut(target string) error {
	return fmt.Errorf("is a symbolic link to %s, outside what is imported; import that, or a folder that holds both, "+
		"with --only if need be", target)
}

// step describes name if no element of it is a link. Otherwise it returns name with the first link replaced.
func (s Source) step(name string) (info fs.FileInfo, next string, err error) {
	at := "."
	for element := range strings.SplitSeq(name, "/") {
		at = path.Join(at, element)
		if info, err = fs.Lstat(s.FS, at); err != nil {
			return nil, "", err
		} else if info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		target, err := fs.ReadLink(s.FS, at)
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(at), target)
		}
		return nil, path.Join(target, name[len(at):]), err
	}
	return info, "", nil
}

// copyOf returns what stands in for a link inside a Skill, or the link and why nothing does.
// open lists the folders that are being listed.
func (s *listing) copyOf(link file, open []string) (file, string) {
	target, err := s.resolve(link.from, s.Path)
	if err != nil {
		return link, err.Error()
	}
	if slices.ContainsFunc(open, func(dir string) bool { return within(dir, target.from) }) {
		return link, errCircle.Error()
	}
	for element := range strings.SplitSeq(strings.TrimPrefix(target.from, s.Path+"/"), "/") {
		if strings.EqualFold(element, ".git") || debrisNamed(element, true) != "" {
			return link, fmt.Sprintf("is a symbolic link to %s, which is never imported", target.from)
		}
	}
	s.links.copied[target.from] = true
	return file{link.path, target.from, target.entry}, ""
}

// linksToOwnFile reports whether dir, whose SKILL.md is a link, is a Skill. It is not if the link
// only points the way to a Skill that the walk finds in its own place.
func (s *listing) linksToOwnFile(dir string, entries []fs.DirEntry) bool {
	target, err := s.resolve(path.Join(dir, skillFile), s.Path)
	return err == nil && (path.Base(target.from) != skillFile || len(entries) > 1 && !within(target.from, dir))
}

// visitLink looks at a link outside every Skill. The walk comes to most targets by itself.
func (s *listing) visitLink(ctx context.Context, name string) error {
	if !isMarkdown(name) && !s.mayBeFolder(name) && !s.marksAgent(name) {
		return nil
	}
	target, err := s.resolve(name, s.Path)
	if err != nil {
		s.addUnreadable(name, err.Error())
		return nil
	}
	if s.marksAgent(name) || target.entry.IsDir() && path.Base(name) == "agents" {
		s.links.agents[target.from] = target
	}
	if target.entry.IsDir() && strings.Contains("/"+target.from, "/node_modules/") && !s.links.walked[target.from] {
		s.links.walked[target.from] = true // some installers link a package's Skills
		return s.walk(ctx, target.from, false)
	}
	return nil
}

// links records where a Source's symbolic links lead, by the paths of their targets.
type links struct {
	copied map[string]bool // into a Skill
	walked map[string]bool
	agents map[string]file // from where a subagent, or a folder of them, belongs
}

func newLinks() links {
	return links{copied: map[string]bool{}, walked: map[string]bool{}, agents: map[string]file{}}
}

// apply gives each document the meaning that the links to it have.
func (l links) apply(documents []document) []document {
	unseen := maps.Clone(l.agents)
	var kept []document
	for _, d := range documents {
		delete(unseen, d.from)
		copied := false
		for at := d.from; at != "."; at = path.Dir(at) {
			_, linked := l.agents[at]
			d.expected, copied = d.expected || linked, copied || l.copied[at]
		}
		if d.expected || !copied {
			kept = append(kept, d)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(unseen)) {
		if link := unseen[target]; link.entry.Type().IsRegular() && isMarkdown(link.path) {
			kept = append(kept, document{link, true})
		}
	}
	return kept
}
