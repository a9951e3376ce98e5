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
)

const exportRoot = ".claude"

// A subagentHeader is the front matter of an exported subagent.
type subagentHeader struct {
	Name        skills.Name   `yaml:"name"`
	Description string        `yaml:"description"`
	Tools       string        `yaml:"tools,omitempty"`
	Skills      []skills.Name `yaml:"skills,omitempty,flow"`
}

// toolsFor lists the tools of each permission. An export must list them, because a subagent
// that lists none gets them all.
var toolsFor = map[skills.Permission]string{
	skills.ReadOnly:  "Read, Grep, Glob",
	skills.Workspace: "Read, Grep, Glob, Edit, Write",
}

// Export returns an expert of the Pack in from as a subagent and its Skills,
// by their paths from a project's root.
func Export(from fs.FS, expert skills.Profile) (skills.Files, error) {
	prompt, err := expert.Prompt(from)
	if err != nil {
		return nil, err
	}
	used, err := skills.ReadUnits(from, expert.Units()[1:]...)
	if err != nil {
		return nil, err
	}
	const rule = "---\n"
	front := encode(subagentHeader{expert.Name, expert.Description, toolsFor[expert.Permission], expert.Skills})
	agentFile := path.Join(exportRoot, "agents", string(expert.Name)+".md")
	files := skills.Files{agentFile: {Data: slices.Concat([]byte(rule), front, []byte(rule), []byte(prompt))}}
	for name, file := range used {
		files[path.Join(exportRoot, name)] = file
	}
	return files, nil
}

const (
	recordFile   = exportRoot + "/amux-export.json"
	recordFormat = 1
)

// An exportRecord says what exports have written to a project, so that a later one can tell
// amux's own files from those that someone has edited.
type exportRecord struct {
	Format  int                      `json:"format"`
	Experts map[skills.Name][]string `json:"experts"` // the file and the Skills' folders of each
	Files   map[string]string        `json:"files"`   // the SHA-256 of each
}

// WriteExport writes what [Export] returned for an expert under dir. With update set, it also replaces
// and removes what earlier exports wrote. If any other content is in the way, it changes nothing, and
// returns a finding for each such file.
func WriteExport(dir string, expert skills.Name, files skills.Files, update bool) ([]skills.Finding, error) {
	last, err := readRecord(dir)
	if err != nil {
		return nil, err
	}
	var parts, stale []string
	for name := range files {
		parts = append(parts, partOf(name))
	}
	parts = slices.Compact(slices.Sorted(slices.Values(parts)))
	if update {
		stale = last.writtenFor(expert, parts)
	} else {
		parts = slices.Compact(slices.Sorted(slices.Values(append(parts, last.Experts[expert]...))))
	}
	conflicts, err := last.conflicts(dir, files, stale)
	if err == nil && len(conflicts) == 0 {
		last.Experts[expert] = parts
		err = last.write(dir, files, stale)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name a folder that you can write, with no link that leads out of it", err)
	}
	return conflicts, nil
}

// write saves the record at the end, so that an export which is interrupted can be run again.
func (r exportRecord) write(dir string, files skills.Files, stale []string) error {
	if err := remove(dir, stale); err != nil {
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
	return skills.Files{recordFile: {Data: append(data, '\n')}}.Write(dir)
}

func readRecord(dir string) (exportRecord, error) {
	var r exportRecord
	name := filepath.Join(dir, recordFile)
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
	next := exportRecord{recordFormat, map[skills.Name][]string{}, map[string]string{}}
	maps.Copy(next.Experts, r.Experts)
	maps.Copy(next.Files, r.Files)
	return next, nil
}

// partOf returns the subagent's file or the Skill's folder that an exported file belongs to.
// It returns "" for a path that no export writes.
func partOf(name string) string {
	elements := strings.SplitN(name, "/", 4)
	if !fs.ValidPath(name) || len(elements) < 3 || elements[0] != exportRoot ||
		elements[1] != "agents" && elements[1] != "skills" {
		return ""
	}
	return path.Join(elements[:3]...)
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
	for name := range r.Files {
		if part := partOf(name); own[part] || slices.Contains(parts, part) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// conflicts finds the content that writing files, and removing stale, would destroy.
func (r exportRecord) conflicts(dir string, files skills.Files, stale []string) (found []skills.Finding, _ error) {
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
func remove(dir string, names []string) error {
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
		for above := path.Dir(name); partOf(above) != "" && isEmptyFolder(root, above) && root.Remove(above) == nil; {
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
