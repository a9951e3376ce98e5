package mcp

// patchGuide is all that a plain edit needs besides the tools' descriptions. It comes with an
// agent's first read, so that it costs no model call, and nothing in a Session that edits nothing.
const patchGuide = `Give local_expert_change a unified diff. Make the smallest change that does what was asked, in the file's own ` +
	`language and style. Patch only files that you have read, and copy context and removed lines exactly.
diff --git a/profiles/NAME/prompt.md b/profiles/NAME/prompt.md
--- a/profiles/NAME/prompt.md
+++ b/profiles/NAME/prompt.md
@@ -1,2 +1,2 @@
 A line that stays.
-The old line.
+The new line.
A new file has --- /dev/null, and a deleted one +++ /dev/null. For create, add profile.yaml (with a description) and ` +
	`prompt.md as new files. For fork, edit the files that you read.
What always applies goes in prompt.md, and a procedure that is needed only at times in a Skill. A new Skill is ` +
	`skills/NAME/SKILL.md, with YAML frontmatter (name, and a description of what it does and when to use it); ` +
	`add NAME to skills in profile.yaml. For that file's other keys, read references/packs.md in the Skill amux-skill.
When you fix a wrong answer, add a case that would have caught it to profiles/NAME/evals/evals.json: ` +
	`{"evals": [{"id": "a-name", "prompt": "A whole question", "assertions": ["What a good answer does"]}]}. ` +
	`Never alter or remove a case unasked.`
