package experts

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
)

// A takenFile is a file as the source had it, stored as a delta against the commit's files. So a commit grows by the
// lines that the library has changed, and not by the file. A nil takenFile says that the source had no such file.
type takenFile struct {
	Pieces     []piece `json:"pieces,omitempty"`
	Executable bool    `json:"executable,omitempty"`
	// SHA256 stands in for Pieces where a merge needs to know only whether the file has changed.
	SHA256 string `json:"sha256,omitempty"`
}

// A piece is either Data, or a range of bytes of a file that the commit has in the Unit.
type piece struct {
	Data   []byte `json:"data,omitempty"`
	File   string `json:"file,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Length int    `json:"length,omitempty"`
}

// inside returns the files of a Unit by their paths in it.
func inside(unit skills.Unit, files skills.Files) skills.Files {
	own := skills.Files{}
	for path, file := range files {
		if rest, ok := strings.CutPrefix(path, string(unit)+"/"); ok {
			own[rest] = file
		}
	}
	return own
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// differences returns the deltas from which restore rebuilds the source's files, given the committed ones.
func differences(taken, committed skills.Files) map[string]*takenFile {
	if taken.Equal(committed) {
		return nil
	}
	// maxDeleted bounds the text that is kept of a file which the library has deleted.
	const maxDeleted = 16 << 10
	differs, lines := map[string]*takenFile{}, map[string]piece{}
	for _, path := range slices.Sorted(maps.Keys(committed)) {
		if was, ok := taken[path]; !ok {
			differs[path] = nil
		} else if was.Equal(committed[path]) {
			continue
		}
		offset := 0
		for line := range strings.Lines(string(committed[path].Data)) {
			lines[line], offset = piece{File: path, Offset: offset, Length: len(line)}, offset+len(line)
		}
	}
	for path, file := range taken {
		now, kept := committed[path]
		if kept && now.Equal(file) {
			continue
		}
		pieces, written := cut(file.Data, lines, committed)
		differs[path] = &takenFile{Pieces: pieces, Executable: file.Executable}
		if !gitops.MergesByLines(file.Data) || !kept && written > maxDeleted {
			differs[path].Pieces, differs[path].SHA256 = nil, digest(file.Data)
		}
		if known, ok := bytes.CutPrefix(file.Data, []byte(placeholder)); ok {
			differs[path].SHA256 = string(known)
		}
	}
	return differs
}

// cut returns data in pieces, and how many bytes of it are written out. lines says where committed has each line.
func cut(data []byte, lines map[string]piece, committed skills.Files) (pieces []piece, written int) {
	const worthFinding = 8 // a shorter line, such as a blank one, is everywhere
	for line := range bytes.Lines(data) {
		last := &piece{}
		if len(pieces) > 0 {
			last = &pieces[len(pieces)-1]
		}
		switch found, ok := lines[string(line)]; {
		case last.File != "" && bytes.HasPrefix(committed[last.File].Data[last.Offset+last.Length:], line):
			last.Length += len(line)
		case ok && len(line) >= worthFinding:
			pieces = append(pieces, found)
		case last.Data != nil:
			last.Data, written = append(last.Data, line...), written+len(line)
		default:
			pieces, written = append(pieces, piece{Data: bytes.Clone(line)}), written+len(line)
		}
	}
	return pieces, written
}

// Base returns what was last taken, as files of the Unit now. A file that is known only by its digest is a
// placeholder, until [WithKnownFiles] finds it. With BaseUnknown there are no files.
func (s SourceRecord) Base(library *gitops.Library, now skills.Unit) (skills.Files, error) {
	if err := s.Check(); err != nil || s.BaseUnknown || s.revision == "" {
		return skills.Files{}, err
	}
	committed, err := library.UnitAt(s.revision, s.Unit)
	if err != nil {
		return nil, err
	}
	base, ok := restore(s.Differs, inside(s.Unit, committed), now)
	if !ok {
		return nil, refusal.New(refusal.InvalidRequest, "What commit %s records of its source does not fit that commit's files. "+
			"It may have been rewritten. Remove it from the library, and import it again.", s.revision.Short())
	}
	return base, nil
}

// restore rebuilds the source's files, under a Unit's folder. It reports false if the deltas do not fit the committed files.
func restore(differs map[string]*takenFile, committed skills.Files, unit skills.Unit) (skills.Files, bool) {
	room := 256 << 20 // far more than a Unit may hold
	base := skills.Files{}
	for path, file := range committed {
		if _, other := differs[path]; !other {
			base[string(unit)+"/"+path] = file
		}
	}
	for path, taken := range differs {
		if taken == nil {
			continue
		}
		file := skills.File{Executable: taken.Executable}
		if taken.SHA256 != "" {
			file.Data = []byte(placeholder + taken.SHA256)
		}
		for _, p := range taken.Pieces {
			from := committed[p.File].Data
			if room -= p.Length; p.Offset < 0 || p.Length < 0 || p.Length > len(from)-p.Offset || room < 0 {
				return nil, false
			}
			file.Data = append(append(file.Data, p.Data...), from[p.Offset:p.Offset+p.Length]...)
		}
		if path = string(unit) + "/" + path; skills.CheckPath(path) != nil {
			return nil, false
		}
		base[path] = file
	}
	return base, true
}

// placeholder goes before the digest of a file that was not kept. Its NUL has git treat the file as a whole.
const placeholder = "\x00sha256 "

// WithKnownFiles returns base with each placeholder replaced by the file that it stands for, if a version has that.
func WithKnownFiles(base skills.Files, versions ...skills.Files) skills.Files {
	var byDigest map[string][]byte
	base = maps.Clone(base)
	for path, file := range base {
		wanted, ok := bytes.CutPrefix(file.Data, []byte(placeholder))
		if ok && byDigest == nil {
			byDigest = map[string][]byte{}
			for _, version := range versions {
				for _, other := range version {
					byDigest[digest(other.Data)] = other.Data
				}
			}
		}
		if data, known := byDigest[string(wanted)]; ok && known {
			base[path] = skills.File{Data: data, Executable: file.Executable}
		}
	}
	return base
}
