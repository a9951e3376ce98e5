package interop

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxMemberPath = 4096 // bytes, as in Linux
	// maxMemberDepth keeps the time to list an archive in proportion to its size: each
	// folder above a member is handled by its whole path. A Pack's own limit is far lower.
	maxMemberDepth = 64
)

func isArchive(name string) bool {
	return strings.EqualFold(path.Ext(name), ".zip") || strings.EqualFold(path.Ext(name), ".skill")
}

// inArchive returns the archive that s.Path names or leads into, as a Source. If there is none, it
// returns s. Nothing is unpacked until it is read. With whole set, all that is there will be.
func (s Source) inArchive(whole bool) (_ Source, closeArchive func(), err error) {
	at := "."
	for element := range strings.SplitSeq(s.Path, "/") {
		if at = path.Join(at, element); !isArchive(at) {
			continue
		}
		info, err := fs.Lstat(s.FS, at)
		if err != nil || !info.Mode().IsRegular() {
			continue // the search reports it
		}
		file, err := s.FS.Open(at)
		if err != nil {
			return s, nil, err
		}
		inside := Source{
			Name: strings.TrimSuffix(element, path.Ext(element)), Path: path.Join(".", s.Path[len(at):]), Packaged: true,
		}
		if err := inside.openArchive(file, info.Size(), whole); err != nil {
			return s, nil, errors.Join(fmt.Errorf("%s %w", at, err), file.Close())
		}
		return inside, func() { _ = file.Close() }, nil // it was only read
	}
	return s, func() {}, nil
}

// openArchive makes file the FS of s. Its errors complete a sentence about the file.
func (s *Source) openArchive(file fs.File, size int64, whole bool) error {
	content, ok := file.(io.ReaderAt)
	if !ok {
		return errors.New("cannot be read in place; unpack it, and name the folder")
	}
	reader, err := zip.NewReader(content, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // checkMembers names the member
		return fmt.Errorf("is not a whole zip archive (%w); download it again, or unpack it and name the folder", err)
	}
	reader.File = slices.DeleteFunc(reader.File, func(member *zip.File) bool { return member.Name == "./" || member.Name == "/" })
	if err := checkMembers(reader.File); err != nil {
		return err
	}
	s.FS = archiveFS{reader}

	// A host's archive of a repository has all of it in one folder.
	entries, _ := fs.ReadDir(s.FS, ".") // the search reports a fault
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return debris(e) != "" })
	if _, err := fs.Lstat(s.FS, s.Path); err != nil && len(entries) == 1 && fs.ValidPath(s.Path) {
		s.Path = path.Join(entries[0].Name(), s.Path)
	}
	var total uint64
	for _, member := range reader.File {
		if !whole || !within(member.Name, s.Path) {
			continue
		}
		if total += member.UncompressedSize64; total > maxBytes {
			return fmt.Errorf("was not unpacked: %w", errTooManyBytes)
		}
	}
	return nil
}

// checkMembers refuses an archive that has no single reading as a tree of files. It gives each
// member its plain name: Windows PowerShell writes them with backslashes.
func checkMembers(members []*zip.File) error {
	if len(members) > maxEntries {
		return fmt.Errorf("was not unpacked: %w", errTooManyFiles)
	}
	const encrypted = 1 << 0
	seen := map[string]bool{}
	for _, member := range members {
		member.Name = strings.ReplaceAll(member.Name, `\`, "/")
		for strings.HasPrefix(member.Name, "./") {
			member.Name = member.Name[len("./"):]
		}
		switch name := strings.TrimSuffix(member.Name, "/"); {
		case !utf8.ValidString(name):
			return fmt.Errorf("has a name that is not UTF-8, %.80q; unpack it, and name the folder", name)
		case !fs.ValidPath(name) || len(name) > maxMemberPath || strings.Index(name, ":/") == 1:
			return fmt.Errorf("has a member whose path does not stay inside it, %.80q; ask for a sound archive", name)
		case strings.Count(name, "/") > maxMemberDepth:
			return fmt.Errorf("has a member that is more than %d folders deep, %.80q; unpack it, and name the folder",
				maxMemberDepth, name)
		case member.Flags&encrypted != 0:
			return errors.New("is encrypted; unpack it, and name the folder")
		case member.FileInfo().Size() < 0:
			return fmt.Errorf("was not unpacked: %w", errTooManyBytes)
		case seen[name]:
			return fmt.Errorf("holds %.80q twice; unpack it, and name the folder", name)
		default:
			seen[name] = true
		}
	}
	return nil
}

// An archiveFS is an archive with its symbolic links. The reader fails rather than give more
// bytes than a member declares, so the declared sizes can be trusted.
type archiveFS struct{ *zip.Reader }

func (a archiveFS) Lstat(name string) (fs.FileInfo, error) { return fs.Stat(a.Reader, name) }

func (a archiveFS) ReadLink(name string) (string, error) {
	link, err := a.Open(name)
	if err != nil {
		return "", err
	}
	defer link.Close()
	target, err := io.ReadAll(io.LimitReader(link, maxMemberPath))
	return string(target), err
}
