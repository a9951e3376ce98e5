package interop

import (
	"fmt"
	"strings"
	"testing"
)

func TestASuiteOutsideItsSkillIsTakenOrNamed(t *testing.T) {
	source := tree{
		"skills/a/SKILL.md": described("a"), "evals/a/evals.json": "[1]", "evals/a/files/in.txt": "input",
		"skills/b/SKILL.md": described("b"), "tests/other/evals.json": `{"skill_name": "b"}`,
		"skills/c/SKILL.md": described("c"), "skills/c/evals/evals.json": "[3]", "evals/c/evals.json": "[4]",
		"skills/d/SKILL.md": described("d"), "tests/d/eval.yaml": "scenarios: []", "evals/gone/evals.json": "[]",
	}
	plan := source.add(t, ".", nil)
	for name, want := range map[string]string{
		"a/evals/evals.json": "[1]", "a/evals/files/in.txt": "input", "b/evals/evals.json": `{"skill_name": "b"}`, "c/evals/evals.json": "[3]",
	} {
		if got := string(plan.Files["skills/"+name].Data); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	for _, left := range []string{"evals/c/evals.json", "tests/d/eval.yaml", "evals/gone/evals.json"} {
		if !strings.Contains(fmt.Sprint(plan.Skipped), left) {
			t.Errorf("%s is not in %v", left, plan.Skipped)
		}
	}
	if one := source.add(t, "skills/a", nil); string(one.Files["skills/a/evals/evals.json"].Data) != "[1]" || len(one.Skipped) > 0 {
		t.Errorf("a Skill that is imported alone lost its suite: %v", one.Skipped)
	}
}
