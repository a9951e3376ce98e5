package suite

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"amux/skills"
)

// A fixture is one entry of a case's files: a file, or a folder with all that is in it.
type fixture struct {
	name   string       // in the workspace
	files  skills.Files // by their paths there
	digest []byte
}

func newFixture(name string, files skills.Files) fixture {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(files[name].Data))
	}
	return fixture{name, files, digest.Sum(nil)}
}

// fixtures finds the files that the cases of one suite name. Cases that name the same one share it.
type fixtures struct {
	pack   fs.FS
	unit   skills.Unit
	source string
	read   map[string]fixture // by name
}

// find reads one entry: a path, {path}, {path, content}, or an object of contents by path.
func (f *fixtures) find(entry any) (found []fixture, err error) {
	o := asObject(entry)
	contents, _ := entry.(map[string]any)
	if o == nil {
		contents = map[string]any{asText(entry): nil}
	} else if name, ok := o.first("path", "name", "file", "source", "src").(string); ok {
		contents = map[string]any{name: o.get("content")}
	}
	for _, written := range slices.Sorted(maps.Keys(contents)) {
		one, err := f.one(written, contents[written])
		if err != nil {
			return nil, err
		}
		found = append(found, one)
	}
	return found, nil
}

// mentioned reads those entries that are paths of the Unit's files. The others only describe a setting.
func (f *fixtures) mentioned(entries []any) (all []fixture) {
	for _, entry := range entries {
		if o := asObject(entry); o != nil {
			entry = o.get("path")
		}
		if found, err := f.one(asText(entry), nil); err == nil {
			all = append(all, found)
		}
	}
	return all
}

func (f *fixtures) one(written string, content any) (fixture, error) {
	name := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	if content == nil {
		name = strings.TrimPrefix(name, "../") // from the evals folder, that is still inside the Unit
	}
	wholeUnit := name == "." && written != "" && content == nil
	if !wholeUnit && skills.CheckPath(string(f.unit)+"/"+name) != nil || strings.Index(name, ":/") == 1 {
		return fixture{}, fmt.Errorf("its file %.200q is not a path inside %s; put the file in %s/, and name it from %[2]s", written, f.unit, path.Dir(f.source))
	}
	if content != nil {
		return newFixture(name, skills.Files{name: {Data: []byte(asText(content))}}), nil
	}
	if known, ok := f.read[name]; ok {
		return known, nil
	}
	for _, from := range f.places(name) {
		if _, err := fs.Stat(f.pack, from); err == nil {
			return f.copy(from, name)
		}
	}
	return fixture{}, fmt.Errorf("its file %.200q is missing from %s; add the file, or correct the path", written, f.unit)
}

// places lists where a path may start: at the Unit, at its evals folder or the usual
// folders in that, or at the root of the repository that it came from.
func (f *fixtures) places(name string) []string {
	places := []string{path.Join(string(f.unit), name)}
	for _, folder := range []string{".", "files", "fixtures"} {
		places = append(places, path.Join(path.Dir(f.source), folder, name))
	}
	if _, inside, ok := strings.Cut("/"+name, "/"+path.Base(string(f.unit))+"/"); ok {
		places = append(places, path.Join(string(f.unit), inside))
	}
	if _, inside, ok := strings.Cut("/"+name, "/"+folderName+"/"); ok { // the Unit may have had another name there
		places = append(places, path.Join(path.Dir(f.source), inside))
	}
	return places
}

// copy reads a file or a folder. It leaves out the suite itself, which holds the answers.
func (f *fixtures) copy(from, name string) (fixture, error) {
	inPack, err := skills.ReadUnits(f.pack, skills.Unit(from))
	if err != nil {
		return fixture{}, err
	}
	delete(inPack, f.source)
	if len(inPack) == 0 {
		return fixture{}, fmt.Errorf("its file %.200q holds nothing but the suite, which no run may read; name another", name)
	}
	files := skills.Files{}
	for found, file := range inPack {
		files[path.Join(name, strings.TrimPrefix(found, from))] = file
	}
	f.read[name] = newFixture(name, files)
	return f.read[name], nil
}
