package skills

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

// amuxSkillName is reserved in every Pack.
const amuxSkillName Name = "amux-skill"

//go:embed builtin
var embedded embed.FS

// BuiltinPack returns the Pack that this binary ships.
func BuiltinPack() Files { return embeddedFiles("builtin/pack/", "") }

// EmptyPack returns a Pack with no expert and no Skill.
func EmptyPack() Files {
	return Files{manifestFile: {Data: fmt.Appendf(nil, "format: %d\n", packFormat)}}
}

// Template returns the folder that a new expert starts from.
func Template(target Name) Files {
	return embeddedFiles("builtin/template/", string(ProfileUnit(target))+"/")
}

// AmuxSkill returns the Skill that teaches an agent to use amux's tools. It is
// in no Pack: amux adds it to every chat.
func AmuxSkill() (Skill, Files) {
	files := embeddedFiles("builtin/amux-skill/", string(SkillUnit(amuxSkillName))+"/")
	return *newChecker(files.FS()).readSkill(amuxSkillName), files
}

// builtinExperts returns the names in the builtin Pack, sorted.
var builtinExperts = sync.OnceValue(func() []Name {
	var names []Name
	for _, unit := range BuiltinPack().Units() {
		if name, ok := unit.Profile(); ok {
			names = append(names, name)
		}
	}
	return names
})

// embeddedFiles returns the files under the prefix from, moved to the prefix to.
func embeddedFiles(from, to string) Files {
	files := Files{}
	err := fs.WalkDir(embedded, strings.TrimSuffix(from, "/"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := embedded.ReadFile(name)
		files[to+strings.TrimPrefix(name, from)] = File{Data: data}
		return err
	})
	if err != nil {
		panic(err) // the files were compiled in
	}
	return files
}
