package interop

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amux/skills"
)

const exportRoot = ".claude"

func writeExport(dir string, expert skills.Name, files skills.Files) ([]skills.Finding, error) {
	return Export{Owner: expert, Agents: []CodingAgent{Claude}, Files: files}.Write(dir, true)
}

// A project is a folder that experts are exported to. Its paths leave out .claude/.
type project struct {
	*testing.T
	dir string
}

func (t tree) exported() skills.Files {
	files := skills.Files{}
	for name, text := range t {
		files[exportRoot+"/"+name] = skills.File{Data: []byte(text)}
	}
	return files
}

func (p project) write(files tree) {
	p.Helper()
	if err := files.exported().Write(p.dir); err != nil {
		p.Fatal(err)
	}
}

// update checks that exporting files meets one conflict that says want, or none if want is empty.
func (p project) update(expert skills.Name, files tree, want string) {
	p.Helper()
	conflicts, err := writeExport(p.dir, expert, files.exported())
	if err != nil || len(conflicts) != min(len(want), 1) || want != "" && !strings.Contains(conflicts[0].Message, want) {
		p.Fatalf("%v, %v; want %q", conflicts, err, want)
	}
}

func (p project) holds(want string) {
	p.Helper()
	var got []string
	files := os.DirFS(filepath.Join(p.dir, exportRoot))
	err := fs.WalkDir(files, "skills", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(files, name) // a folder has none
		got = append(got, strings.TrimPrefix(name, "skills")+string(data))
		return err
	})
	if all := strings.TrimSpace(strings.Join(got, " ")); err != nil || all != want {
		p.Fatalf("it holds %s, %v", all, err)
	}
}

func TestAnUpdateRemovesOnlyWhatNobodyHas(t *testing.T) {
	p := project{t, t.TempDir()}
	p.update("a", tree{"agents/a.md": "", "skills/own/d/f": "=1", "skills/shared/f": "=1", "skills/shared/g": "=1"}, "")
	p.update("b", tree{"agents/b.md": "", "skills/shared/f": "=2"}, "")
	p.write(tree{"skills/shared/mine": "=0"})
	p.holds("/own /own/d /own/d/f=1 /shared /shared/f=2 /shared/mine=0")
	p.update("a", tree{"agents/a.md": ""}, "")
	p.holds("/shared /shared/f=2 /shared/mine=0")
	p.update("b", tree{"agents/b.md": ""}, "")
	p.holds("/shared /shared/mine=0")
}

func TestAnUpdateLosesNobodysWork(t *testing.T) {
	p := project{t, t.TempDir()}
	p.update("a", tree{"skills/s/f": "=1", "skills/s/g": "=1"}, "")
	p.write(tree{"skills/s/g": "=mine", "skills/s/h": "=mine"})
	p.update("a", tree{"skills/s/f": "=2", "skills/s/g": "=1"}, "edited")
	p.update("a", tree{"skills/s/f": "=2"}, "edited")
	p.update("a", tree{"skills/s/g": "=mine", "skills/s/h": "=2"}, "no export")
	p.holds("/s /s/f=1 /s/g=mine /s/h=mine")
}

func TestARecordCannotNameOtherFiles(t *testing.T) {
	p := project{t, t.TempDir()}
	sum := digest([]byte("{}"))
	p.write(tree{"settings.json": "{}", "amux-export.json": `{"format": 1, "experts": {"a": ["", ".claude/settings.json", ".claude/skills/.."]},
		"files": {".claude/settings.json": "` + sum + `", ".claude/skills/../settings.json": "` + sum + `"}}`})
	p.update("a", tree{"agents/a.md": ""}, "")
	if _, err := os.Stat(filepath.Join(p.dir, exportRoot, "settings.json")); err != nil {
		t.Error(err)
	}
	p.write(tree{"amux-export.json": `{"format": 2, "files": []}`})
	if _, err := writeExport(p.dir, "a", nil); err == nil || !strings.Contains(err.Error(), "newer amux") {
		t.Error(err)
	}
}
