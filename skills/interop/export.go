package interop

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/bom"
	"amux/skills/internal/evals"
)

// An Export is experts and Skills, rendered for a project.
type Export struct {
	Selection

	// Owner is the expert that was asked for, or [Everything]. An update removes what only its last export had.
	Owner  skills.Name
	Agents []CodingAgent
	Files  skills.Files
	// Held reports whether the library has had, or taken in, this content at a path of a Skill.
	Held func(path string, data []byte) bool
	// Subagents lists the experts that were made of a file, by its SHA-256.
	Subagents map[string][]skills.Name
}

// Everything is the Owner of an Export of the whole library.
const Everything skills.Name = "*"

// Roots returns the folders of a project that e writes to.
func (e Export) Roots() (roots []string) {
	for _, agent := range e.Agents {
		roots = append(roots, layouts[agent].expertRoot, layouts[agent].skillRoot)
	}
	return slices.Compact(slices.Sorted(slices.Values(roots)))
}

// Write writes e under dir. With update set, it also replaces and removes what earlier exports wrote, and what is as
// it was imported. If any other content is in the way, it changes nothing, and returns a finding for each such file.
func (e Export) Write(dir string, update bool) (conflicts []skills.Finding, err error) {
	unwritable := func(err error) error {
		return fmt.Errorf("%w; name a folder that you can write, with no link that leads out of it", err)
	}
	var writes []func() error
	for _, root := range e.Roots() {
		record, err := readRecord(dir, root)
		if err != nil {
			return nil, err
		}
		files := maps.Clone(e.Files)
		maps.DeleteFunc(files, func(name string, _ skills.File) bool { return record.partOf(name) == "" })
		if len(files)+len(record.Files) == 0 {
			continue
		}
		parts, imported := record.partsOf(slices.Collect(maps.Keys(files))), e.importedIn(dir, root)
		var stale []string
		if update {
			maps.Copy(record.Files, imported)
			stale = record.writtenFor(e.Owner, append(record.partsOf(slices.Collect(maps.Keys(imported))), parts...))
		} else {
			parts = slices.Compact(slices.Sorted(slices.Values(append(parts, record.Experts[e.Owner]...))))
		}
		found, err := record.conflicts(dir, files, stale, imported)
		if err != nil {
			return nil, unwritable(err)
		}
		record.Experts[e.Owner] = parts
		conflicts, writes = append(conflicts, found...), append(writes, func() error { return record.write(dir, files, stale) })
	}
	if len(conflicts) > 0 {
		return conflicts, nil
	}
	for _, write := range writes {
		if err := write(); err != nil {
			return nil, unwritable(err)
		}
	}
	return nil, nil
}

// importedIn returns the SHA-256 of each file in a root that is as one of e's experts or Skills was imported.
// A file that cannot be read is none.
func (e Export) importedIn(dir, root string) map[string]string {
	found, project := map[string]string{}, os.DirFS(dir)
	look := func(folder string, wasImported func(inside string, data []byte) bool) (sums map[string]string, others bool) {
		sums, folder = map[string]string{}, path.Join(root, folder)
		_ = fs.WalkDir(project, folder, func(name string, entry fs.DirEntry, err error) error {
			// The project's saved tests stay, since no export replaces them.
			if err != nil || entry.IsDir() || evals.Holds(strings.TrimPrefix(name, root+"/")) && path.Base(folder) != "agents" {
				return nil
			} else if !entry.Type().IsRegular() {
				others = true
			} else if data, err := fs.ReadFile(project, name); err == nil && wasImported(name[len(folder):], data) {
				sums[name] = digest(data)
			} else {
				others = true
			}
			return nil
		})
		return sums, others
	}
	folders, _ := fs.ReadDir(project, path.Join(root, "skills"))
	for _, folder := range folders {
		skill, _ := skills.NameFrom(folder.Name())
		unit := string(skills.SkillUnit(skill))
		if e.Files[path.Join(root, unit, skillFile)].Data == nil {
			continue
		}
		sums, others := look("skills/"+folder.Name(), func(inside string, data []byte) bool { return e.Held(unit+inside, data) })
		// A folder that the import gave another name would stay beside the new one. It goes whole, or not at all.
		if folder.Name() == string(skill) || !others {
			maps.Copy(found, sums)
		}
	}
	sums, _ := look("agents", func(_ string, data []byte) bool { // a subagent's file need not have the expert's name
		return slices.ContainsFunc(e.Subagents[digest(data)], func(name skills.Name) bool {
			return slices.ContainsFunc(e.Experts, func(expert skills.Profile) bool { return expert.Name == name })
		})
	})
	maps.Copy(found, sums)
	return found
}

const recordFile, recordFormat = "amux-export.json", 1

// An exportRecord says what exports have written to one root of a project, so that a later one can tell
// amux's own files from those that someone has edited.
type exportRecord struct {
	Format  int                      `json:"format"`
	Experts map[skills.Name][]string `json:"experts"` // the file and the Skills' folders of each Owner
	Files   map[string]string        `json:"files"`   // the SHA-256 of each

	root string
}

// write saves the record at the end, so that an export which is interrupted can be run again.
func (r exportRecord) write(dir string, files skills.Files, stale []string) error {
	if err := r.remove(dir, stale); err != nil {
		return err
	}
	for _, name := range stale {
		delete(r.Files, name)
	}
	for name, file := range files {
		r.Files[name] = digest(file.Data)
	}
	if err := files.Write(dir); err != nil {
		return err
	}
	data, _ := json.MarshalIndent(r, "", "  ") // it holds nothing but text
	return skills.Files{path.Join(r.root, recordFile): {Data: append(data, '\n')}}.Write(dir)
}

func readRecord(dir, root string) (exportRecord, error) {
	var r exportRecord
	name := filepath.Join(dir, root, recordFile)
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, fmt.Errorf("%w; name a folder that you can write", err)
	} else if err == nil {
		err = json.Unmarshal(bom.TrimBytes(data), &r)
		if r.Format > recordFormat {
			return r, fmt.Errorf("%s has format %d, and this amux reads format %d; install a newer amux", name, r.Format,
				recordFormat)
		} else if err != nil {
			return r, fmt.Errorf("%s is damaged (%w); restore it, or remove it", name, err)
		}
	}
	next := exportRecord{recordFormat, map[skills.Name][]string{}, map[string]string{}, root}
	maps.Copy(next.Experts, r.Experts)
	maps.Copy(next.Files, r.Files)
	return next, nil
}

// partOf returns the subagent's file or the Skill's folder that an exported file belongs to.
// It returns "" for a path that no export writes.
func (r exportRecord) partOf(name string) string {
	elements := strings.SplitN(name, "/", 4)
	if !fs.ValidPath(name) || len(elements) < 3 || elements[0] != r.root ||
		elements[1] != "agents" && elements[1] != "skills" {
		return ""
	}
	return path.Join(elements[:3]...)
}

func (r exportRecord) partsOf(names []string) (parts []string) {
	for _, name := range names {
		parts = append(parts, r.partOf(name))
	}
	return slices.Compact(slices.Sorted(slices.Values(parts)))
}

// writtenFor lists the recorded files of these parts, and of those that only the expert's last export had.
func (r exportRecord) writtenFor(expert skills.Name, parts []string) (names []string) {
	own := map[string]bool{}
	for _, part := range r.Experts[expert] {
		own[part] = part != ""
	}
	for other, theirs := range r.Experts {
		for _, part := range theirs {
			own[part] = own[part] && other == expert
		}
	}
	for _, part := range parts {
		own[part] = true
	}
	for name := range r.Files {
		if own[r.partOf(name)] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// conflicts finds the content that writing files, and removing stale, would destroy.
func (r exportRecord) conflicts(
	dir string, files skills.Files, stale []string, imported map[string]string,
) (found []skills.Finding, _ error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(stale), maps.Keys(files))))) {
		at := filepath.Join(dir, name)
		data, err := os.ReadFile(at)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		next, written := files[name]
		_, isStale := slices.BinarySearch(stale, name)
		var message string
		switch sum := digest(data); {
		case written && sum == digest(next.Data), isStale && sum == r.Files[name]:
			continue
		case sum == r.Files[name]:
			message = "differs from the library's, and is from an earlier export, which --update replaces"
		case sum == imported[name]:
			message = "differs from the library's, and is as it was imported, which --update replaces"
		case r.Files[name] != "":
			message = "has been edited since it was exported"
		default:
			message = "differs from the library's, and no export is recorded as having written it"
		}
		found = append(found, skills.Finding{Path: at, Message: message})
	}
	return found, nil
}

// remove deletes files, and the folders of a Skill that this leaves empty. No link leads it out of dir.
func (r exportRecord) remove(dir string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for above := path.Dir(name); r.partOf(above) != "" && isEmptyFolder(root, above) && root.Remove(above) == nil; {
			above = path.Dir(above)
		}
	}
	return nil
}

func isEmptyFolder(root *os.Root, name string) bool {
	entries, err := fs.ReadDir(root.FS(), name)
	return err == nil && len(entries) == 0
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
