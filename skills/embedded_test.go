package skills

import (
	"bytes"
	"image/png"
	"maps"
	"slices"
	"testing"
)

func TestEmbeddedFilesKeepTheContract(t *testing.T) {
	withTemplate := EmptyPack()
	maps.Copy(withTemplate, Template("new"))
	for name, files := range map[string]Files{"builtin": BuiltinPack(), "empty": EmptyPack(), "template": withTemplate} {
		pack, report := Load(files.FS())
		if len(report.Findings)+len(report.Warnings) > 0 {
			t.Errorf("%s: %+v", name, report)
		}
		for _, profile := range pack.Profiles() {
			prompt := files[ProfileUnit(profile.Name).file(promptFile)].Data
			if profile.Permission != ReadOnly || !bytes.HasSuffix(prompt, []byte("\n")) {
				t.Errorf("%s: %s must be read-only, with a prompt.md that ends in a newline", name, profile.Name)
			}
		}
		for _, skill := range pack.Skills() {
			if skill.Scripts {
				t.Errorf("%s: %s has scripts, so evaluating a fork would need a test plan", name, skill.Name)
			}
		}
	}
	if got, want := builtinExperts(), []Name{"assistant", "expert-author", "grader", "improver", "judge", "reviewer"}; !slices.Equal(got, want) {
		t.Errorf("builtin experts = %v, want %v", got, want)
	}
}

func TestAmuxSkillKeepsTheContract(t *testing.T) {
	skill, files := AmuxSkill()
	c := newChecker(files.FS())
	c.readSkill(skill.Name)
	if report := c.finish(); len(report.Findings)+len(report.Warnings) > 0 || skill.Description == "" {
		t.Errorf("%+v: %+v", skill, report)
	}
}

func TestReviewerAssetIsAnImage(t *testing.T) {
	data := BuiltinPack()["skills/code-review/assets/severity.png"].Data
	if _, err := png.Decode(bytes.NewReader(data)); err != nil || IsText(data) {
		t.Errorf("decode: %v; IsText: %v", err, IsText(data))
	}
}
