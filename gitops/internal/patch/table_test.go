package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"amux/gitops/refusal"
	"amux/skills/bom"
)

// files maps a path to its content. An executable's starts with execBit.
type files map[string]string

const execBit = "\x01"

func (f files) read(path string) (*File, error) {
	content, ok := f[path]
	if !ok {
		return nil, nil
	}
	content, executable := strings.CutPrefix(content, execBit)
	return &File{Data: []byte(content), Executable: executable}, nil
}

func (f files) apply(text string) (files, *Result, error) {
	p, err := Parse(text)
	if err != nil {
		return nil, nil, err
	}
	result, err := p.Apply(func(path string) (*File, error) {
		if !slices.Contains(p.Paths(), path) {
			return nil, fmt.Errorf("read %q, which is not among the paths", path)
		}
		return f.read(path)
	})
	if err != nil {
		return nil, nil, err
	}
	after := files{}
	maps.Copy(after, f)
	for _, c := range result.Changes {
		switch {
		case c.New == nil:
			delete(after, c.Path)
		case c.New.Executable:
			after[c.Path] = execBit + string(c.New.Data)
		default:
			after[c.Path] = string(c.New.Data)
		}
	}
	return after, result, nil
}

const (
	head    = "diff --git a/s/f b/s/f\n--- a/s/f\n+++ b/s/f\n"
	headNew = "diff --git a/s/n b/s/n\nnew file mode 100644\n--- /dev/null\n+++ b/s/n\n"
	marker  = noNewline + "\n"

	week    = "mon\ntue\nwed\nthu\nfri\nsat\nsun\n"
	shouted = "mon\nTUE\nwed\nthu\nfri\nsat\nsun\n"
	twice   = "mon\nTUE\nwed\nthu\nfri\nSAT\nsun\n"
	tuesday = " mon\n-tue\n+TUE\n wed\n"
	weekend = " fri\n-sat\n+SAT\n sun\n"
	top     = "@@ -1,3 +1,3 @@\n"
	chorus  = "verse\nla\ndi\nda\nbridge\nla\ndi\nda\n"
	refrain = " la\n-di\n+DI\n da\n"
)

func one(content string) files { return files{"s/f": content} }

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

var applied = []struct {
	name   string
	before files
	patch  string
	after  files
	fixes  fixes
}{
	{"blank text", one(week), " \n\n", one(week), nil},
	{"no net change", one(week), head + top + " mon\n-tue\n+tue\n wed\n", one(week), nil},
	{"repeated context at the old line", one(chorus), head + "@@ -6,3 +2,3 @@\n" + refrain,
		one("verse\nla\ndi\nda\nbridge\nla\nDI\nda\n"), nil},
	{"times after a tab", one(week),
		"diff --git a/s/f b/s/f\n--- a/s/f\t2001-02-03 04:05\n+++ b/s/f\t2001-02-03 04:06\n" + top + tuesday, one(shouted), nil},
	{"mnemonic prefixes", one(week), "diff --git i/s/f w/s/f\n--- i/s/f\n+++ w/s/f\n" + top + tuesday, one(shouted), nil},
	{"saved on Windows", one(week), bom.Mark + crlf(head+top+tuesday), one(shouted), nil},
	{"other formats as content", nil,
		headNew + "@@ -0,0 +1,4 @@\n+*** Begin Patch\n+Binary files a and b differ\n+...\n+@@\n", files{"s/n": "*** Begin Patch\nBinary files a and b differ\n...\n@@\n"}, nil},
	{"dashes that cannot be names", one("-- x\nb\nc\n"),
		head + "@@ -1 +1 @@\n--- x\n+++ y\n@@ -3 +3 @@\n-c\n+C\n", one("++ y\nb\nC\n"), nil},
	{"names that the file has", one("-- a/s/g\nb\nc\n"),
		head + "@@ -1 +1 @@\n--- a/s/g\n+++ b/s/g\n@@ -3 +3 @@\n-c\n+C\n", one("++ b/s/g\nb\nC\n"), nil},
	{"CRs taken literally", one("a\r\nb\r\n"), head + "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+b\n", one("a\r\nb\n"), nil},
	{"a quoted BOM is removed", one(bom.Mark + "a\n"), head + "@@ -1 +1 @@\n-" + bom.Mark + "a\n+a\n", one("a\n"), nil},

	{"counts too small", one(week), head + "@@ -1 +1 @@\n" + tuesday, one(shouted), fixes{fixCounts}},
	{"counts too large", one(week), head + "@@ -1,9 +1,99999999999999999999 @@\n" + tuesday,
		one(shouted), fixes{fixCounts, fixShort}},
	{"counts too large in a new file", nil, headNew + "@@ -0,0 +1,5 @@\n+a\n", files{"s/n": "a\n"}, fixes{fixCounts, fixShort}},
	{"a stray end marker", one(week), head + top + tuesday + "*** End Patch\n", one(shouted), fixes{fixProse}},
	{"markers around bare hunks", one(week),
		"*** Begin Patch\n" + head + "@@\n" + tuesday + "*** End Patch\n*** End Patch\n", one(shouted), fixes{fixProse, fixPlace}},
	{"markers in a fence", one(week),
		"```\n*** Begin Patch\n" + head + top + tuesday + "*** End of File\n*** End Patch ***\n```\n", one(shouted), fixes{fixProse}},
	{"markers around each file", one(week),
		"*** Begin Patch\n" + head + "@@ -1 +1 @@\n" + tuesday + "*** End Patch\n*** Begin Patch\n" + headNew + "@@ -0,0 +1 @@\n+a\n*** End Patch\n", files{"s/f": shouted, "s/n": "a\n"}, fixes{fixProse, fixCounts}},
	{"an end marker with a prefix", one(week), head + top + tuesday + "+*** End Patch\n", one(shouted), fixes{fixProse}},
	{"a marker that the counts include", nil, headNew + "@@ -0,0 +1 @@\n+*** End Patch\n", files{"s/n": "*** End Patch\n"}, nil},
	{"a marker after the header", one(week),
		head + "*** Begin Patch\n" + top + tuesday + "*** End Patch\n", one(shouted), fixes{fixProse}},
	{"a marker that repeats the header", one(week),
		"*** Begin Patch\n*** Update File: s/f\n" + head + top + tuesday + "*** End Patch\n", one(shouted), fixes{fixProse}},
	{"a marker after a rename", one(week), "rename from s/f\nrename to s/g\n*** End Patch\n",
		files{"s/g": week}, fixes{fixNoGitLine, fixProse}},
	{"counts that cover the next header", one(week),
		head + "@@ -1,4 +1,4 @@\n" + tuesday + "--- /dev/null\n+++ b/s/n\n@@ -0,0 +1 @@\n+a\n", files{"s/f": shouted,
			"s/n": "a\n"}, fixes{fixCounts, fixNoGitLine}},
	{"wrong line", one(week), head + "@@ -40,3 +40,3 @@\n" + tuesday, one(shouted), fixes{fixPlace}},
	{"bare headers", one(week), head + "@@\n" + tuesday + "@@ ... @@\n" + weekend, one(twice), fixes{fixPlace}},
	{"no context", one(week), head + "@@ @@\n-tue\n+TUE\n", one(shouted), fixes{fixPlace}},
	{"a marker picks the last copy", one("a\nb\na"), head + "@@\n-a\n" + marker + "+c\n", one("a\nb\nc\n"), fixes{fixPlace}},
	{"out of order", one(week), head + "@@ -5,3 +5,3 @@\n" + weekend + top + tuesday, one(twice), fixes{fixOrder}},
	{"named twice", one(week), head + top + tuesday + head + "@@ -2,2 +2 @@\n TUE\n-wed\n",
		one("mon\nTUE\nthu\nfri\nsat\nsun\n"), fixes{fixNamedTwice}},
	{"no diff line", one(week), "--- a/s/f\n+++ b/s/f\n" + top + tuesday, one(shouted), fixes{fixNoGitLine}},
	{"no prefixes", one(week), "diff --git s/f s/f\n--- s/f\n+++ s/f\n" + top + tuesday, one(shouted), fixes{fixHeader}},
	{"only a diff line", one(week), "diff --git a/s/f b/s/f\n" + top + tuesday, one(shouted), fixes{fixHeader}},
	{"diff -r", one(week), "diff -ru a/s/f b/s/f\n--- a/s/f\n+++ b/s/f\n" + top + tuesday, one(shouted), fixes{fixNoGitLine}},
	{"diff -N deletes", one("a\n"),
		"--- a/s/f\t2001-02-03 04:05:06.7 +0800\n+++ b/s/f\t1970-01-01 08:00:00.000000000 +0800\n@@ -1 +0,0 @@\n-a\n",
		files{}, fixes{fixNoGitLine}},
	{"diff -N creates", nil, "--- a/s/f\t1969-12-31 19:00:00 -0500\n+++ b/s/f\t2001-02-03 04:05:06 -0500\n@@ -0,0 +1 @@\n+a\n", one("a\n"), fixes{fixNoGitLine}},
	{"both times are zero", one("a\n"),
		"--- a/s/f\t1970-01-01 00:00:00 +0000\n+++ b/s/f\t1970-01-01 00:00:00 +0000\n@@ -1 +0,0 @@\n-a\n",
		one(""), fixes{fixNoGitLine}},
	{"rename with no diff line", one(week), "rename from s/f\nrename to s/g\n", files{"s/g": week}, fixes{fixNoGitLine}},
	{"new file with no /dev/null", nil, head + "@@ -0,0 +1 @@\n+a\n", one("a\n"), fixes{fixCreated}},
	{"fence and prose", one("```\n"), "Try:\n```diff\n" + head + "@@\n ```\n+```\n```\nIt adds:\n- a fence\n", one("```\n```\n"), fixes{fixProse, fixPlace}},
	{"a fence for each file", one(week),
		"```\n" + head + top + tuesday + "```\nAnd:\n```\n" + headNew + "@@ -0,0 +1 @@\n+a\n```\n",
		files{"s/f": shouted, "s/n": "a\n"}, fixes{fixProse}},
	{"a list below", one(week), head + "@@\n" + tuesday + "\n- louder\n", one(shouted), fixes{fixProse, fixPlace}},
	{"a rule below", one("---\n" + week), head + "@@ -2,3 +2,3 @@\n" + tuesday + "\n---\n\nDone.\n",
		one("---\n" + shouted), fixes{fixProse}},
	{"a rule below, no counts", one("---\n" + week), head + "@@\n" + tuesday + "\n---\n\nDone.\n",
		one("---\n" + shouted), fixes{fixProse, fixPlace}},
	{"a mail", one(week), "Subject: louder\n---\n s/f | 2 +-\n\n" + head + top + tuesday + "-- \n2.40.0\n",
		one(shouted), fixes{fixProse}},
	{"no final LF", one(week), head + top + strings.TrimSuffix(tuesday, "\n"), one(shouted), fixes{fixFinalLF}},
	{"empty lines as context", one("\na\n\n"), head + top + "\n-a\n+b\n\n", one("\nb\n\n"), fixes{fixEmptyLine}},
	{"an empty line picks the copy", one("a\nb\na\n\n"), head + "@@ -9,2 +9,2 @@\n-a\n+c\n\n",
		one("a\nb\nc\n\n"), fixes{fixPlace, fixEmptyLine}},
	{"empty lines after", one(week), head + top + tuesday + "\n\n", one(shouted), fixes{fixTrailingEmpty}},
	{"spaces after", one(week), head + top + tuesday + "   \n", one(shouted), fixes{fixProse}},
	{"saved on Windows, then an empty line", one(week), crlf(head+top+tuesday) + "\n", one(shouted), fixes{fixTrailingEmpty}},
	{"an empty line that the counts cover", one(week),
		head + "@@ -1,4 +1,4 @@\n" + tuesday + "\n", one(shouted), fixes{fixCounts, fixShort}},
	{"an empty line in a new file", nil, headNew + "@@ -0,0 +1,3 @@\n+a\n\n+b\n", files{"s/n": "a\n\nb\n"}, fixes{fixEmptyLine}},
	{"whitespace after context", one("a \nb\nc\n"), head + top + " a\n-b\n+B \n c\t\n", one("a \nB \nc\n"), fixes{fixWhitespace}},
	{"no marker on a change", one("a"), head + "@@ -1 +1 @@\n-a\n+b\n", one("b"), fixes{fixMarker}},
	{"no marker on an append", one("a"), head + "@@ -1 +1,2 @@\n a\n+b\n", one("a\nb"), fixes{fixMarker}},
	{"lines after a marker", one("a"), head + "@@ -1 +1,2 @@\n a\n" + marker + "+b\n", one("a\nb\n"), fixes{fixMarker}},
	{"a marker in mid-file", one(week), head + "@@ -2 +2 @@\n-tue\n+TUE\n" + marker, one(shouted), fixes{fixMarker}},
	{"CRLF file", one(crlf(week)), head + top + tuesday, one(crlf(shouted)), fixes{fixCRLF}},
	{"CRLF file and patch", one(crlf(week)), crlf(head + top + tuesday), one(crlf(shouted)), fixes{fixCRLF}},
	{"CRLF file with no last ending", one("a\r\nb"), head + "@@ -2 +2,2 @@\n b\n+c\n", one("a\r\nb\r\nc"), fixes{fixCRLF, fixMarker}},
	{"BOM on context", one(bom.Mark + week), head + top + tuesday, one(bom.Mark + shouted), fixes{fixBOM}},
	{"BOM on a removed line", one(bom.Mark + "a\n"), head + "@@ -1 +1 @@\n-a\n+b\n", one(bom.Mark + "b\n"), fixes{fixBOM}},
	{"BOM below an insertion", one(bom.Mark + "b\n"), head + "@@ -1 +1,2 @@\n+a\n b\n", one(bom.Mark + "a\nb\n"), fixes{fixBOM}},
	{"insertion by number", one("a\nc\n"), head + "@@ -1,0 +2 @@\n+b\n", one("a\nb\nc\n"), fixes{fixInsertion}},
	{"shared context", one("a\nb\nc\n"), head + "@@ -1,2 +1 @@\n-a\n b\n@@ -2,2 +1 @@\n b\n-c\n",
		one("b\n"), fixes{fixSharedContext}},
}

func TestApplied(t *testing.T) {
	for _, c := range applied {
		t.Run(c.name, func(t *testing.T) {
			after, result, err := c.before.apply(c.patch)
			if err != nil {
				t.Fatal(err)
			}
			if !maps.Equal(after, c.after) {
				t.Errorf("got %q, want %q", after, c.after)
			}
			var got fixes
			for _, repair := range result.Repairs {
				got.add(fix(repair.Message))
			}
			if !slices.Equal(got, c.fixes) {
				t.Errorf("repairs are %q, want %q", got, c.fixes)
			}
			if maps.Equal(c.before, c.after) && (len(result.Changes) > 0 || len(result.Exact) > 0) {
				t.Errorf("nothing differs, yet the result is %+v", result)
			}
		})
	}
}

var refused = []struct {
	name   string
	before files
	patch  string
	code   refusal.Code
	says   string
}{
	{"several places", one(chorus), head + "@@ -3,3 +3,3 @@\n" + refrain, refusal.BadPatch, "lines 2, 6"},
	{"several places and no number", one(chorus), head + "@@\n" + refrain, refusal.BadPatch, "lines 2, 6"},
	{"paraphrase", one("intro\n" + week + "Water the ferns daily.\n"),
		head + "@@\n Water your ferns every day.\n+x\n", refusal.BadPatch, "9|Water the ferns daily.\n"},
	{"context left out", one(week), head + "@@\n mon\n wed\n thu\n-fri\n", refusal.BadPatch, "2|tue\n"},
	{"context left out beside an insertion", one(week), head + "@@ -1,3 +1,4 @@\n+eve\n tue\n wed\n", refusal.BadPatch, "1|mon\n"},
	{"context left out beside an append", one(week),
		head + "@@ -6,2 +6,3 @@\n sat\n+eve\n" + top + tuesday, refusal.BadPatch, "7|sun\n"},
	{"ASCII for full width", one("早，晚\n"), head + "@@\n 早,晚\n+x\n", refusal.BadPatch, "U+002C ',' where line 1 has U+FF0C"},
	{"whitespace after a removed line", one("a \n"), head + "@@ -1 +1 @@\n-a\n+b\n", refusal.BadPatch, "U+0020"},
	{"CRs that the file lacks", one(week), head + "@@ -1 +1,2 @@\n mon\r\n+x\r\n", refusal.BadPatch, "CRLF"},
	{"dots for context", one(week), head + "@@\n mon\n ...\n-sun\n", refusal.BadPatch, "Dots"},
	{"dots for removed lines", one(week), head + "@@\n-mon\n-...\n-sun\n", refusal.BadPatch, "Dots"},
	{"context without its space", one(week), head + top + tuesday[1:], refusal.BadPatch, "no prefix"},
	{"a last line without its minus", one("a\n\nb\n"), head + "@@\n-a\n\nb\n", refusal.BadPatch, "no prefix"},
	{"a remark inside", one(week), head + top + " mon\n-tue\nlouder\n+TUE\n wed\n", refusal.BadPatch, "patch line 7 has no prefix"},
	{"a removal after prose", one(week), head + top + tuesday + "\nalso\n-thu\n", refusal.BadPatch, "no prefix"},
	{"context after prose", one(week), head + "@@\n mon\n+a\n\nb\n tue\n", refusal.BadPatch, "no prefix"},
	{"a hunk after prose", one(week), head + top + tuesday + "\nIn the other file:\n@@\n" + weekend, refusal.BadPatch, "no prefix"},
	{"text right after, counts off", nil, headNew + "@@ -0,0 +1,2 @@\n+a\nb\n", refusal.BadPatch, "no prefix"},
	{"text right after, no counts", nil, headNew + "@@\n+a\nb\n", refusal.BadPatch, "no prefix"},
	{"text right after, in the fence", nil, "```\n" + headNew + "@@ -0,0 +1 @@\n+a\nb\n```\n", refusal.BadPatch, "no prefix"},
	{"text after an empty line, short", nil, headNew + "@@ -0,0 +1,3 @@\n+a\n\nb\n", refusal.BadPatch, "short of"},
	{"an addition after the fence", nil, "```\n" + headNew + "@@ -0,0 +1 @@\n+a\n```\n+b\n", refusal.BadPatch, "no prefix"},
	{"a fence that nothing opened", nil, headNew + "@@ -0,0 +1,2 @@\n+```\n```\n", refusal.BadPatch, "no prefix"},
	{"two closing fences", nil, "```\n" + headNew + "@@ -0,0 +1,2 @@\n+```\n```\n```\n", refusal.BadPatch, "no prefix"},
	{"a blank without its plus at the end", nil, headNew + "@@ -0,0 +1,2 @@\n+a\n\n", refusal.BadPatch, "empty lines"},
	{"a blank without its plus before a blank", one("a\n\nb\n"), head + "@@ -1 +1,3 @@\n a\n+x\n\n", refusal.BadPatch, "empty lines"},
	{"a blank without its minus", one("\na\n\nb\n"), head + "@@ -1,4 +1,2 @@\n \n-a\n\n b\n", refusal.BadPatch, "is empty"},
	{"a blank without its plus in an insertion", one("a\n\nb\n"), head + "@@ -2,0 +3,3 @@\n+x\n\n+y\n", refusal.BadPatch, "is empty"},
	{"a blank without its plus in a replacement", one("a\n\nb\n"),
		head + "@@ -1 +1,3 @@\n-a\n+x\n\n+y\n", refusal.BadPatch, "is empty"},
	{"a blank without its minus in a removal", one("a\n\nb\nc\n"),
		head + "@@ -1,3 +0,0 @@\n-a\n\n-b\n", refusal.BadPatch, "is empty"},
	{"a rule without its minus", one("a\n\n---\n"), head + "@@\n-a\n\n---\n\nDone.\n", refusal.BadPatch, "next line"},
	{"a last CR trimmed off an insertion", one("a\r\nb\r\n"),
		head + "@@ -1 +0,0 @@\n-a\r\n@@ -2,0 +2 @@\n+c", refusal.BadPatch, "no line ending"},
	{"a last CR trimmed off", one("a\r\n"), head + "@@ -1 +1,2 @@\n a\r\n+b", refusal.BadPatch, "no line ending"},
	{"a bullet without its minus", one("a\n\n- b\n"), head + "@@\n+x\n a\n\n- b\n", refusal.BadPatch, "lacks its prefix"},
	{"context in a new file", nil, headNew + "@@ -0,0 +1,2 @@\n+a\n  b\n", refusal.BadPatch, "new or empty"},
	{"cut in a line", nil, headNew + "@@ -0,0 +1,3 @@\n+a\n+hal", refusal.BadPatch, "cut off"},
	{"cut after a plus, no counts", nil, headNew + "@@\n+a\n+", refusal.BadPatch, "cut off"},
	{"cut before the file ends", one(week), head + top + " mon\n-tue\n", refusal.BadPatch, "cut off"},
	{"cut inside a fence", nil, "```\n" + headNew + "@@ -0,0 +1,3 @@\n+a\n", refusal.BadPatch, "cut off"},
	{"cut in the next header", one(week), head + top + tuesday + "diff --g", refusal.BadPatch, "cut off"},
	{"cut in a new file's header", nil, "diff --git a/s/n b/s/n\nnew file mode 100644\ninde", refusal.BadPatch, "in no hunk"},
	{"cut in a marker", nil, headNew + "@@ -0,0 +1 @@\n+a\n\\ No n", refusal.BadPatch, "no prefix"},
	{"insertion with no number", one(week), head + "@@\n+x\n", refusal.BadPatch, "no place"},
	{"insertion past the end", one(week), head + "@@ -8,0 +9 @@\n+x\n", refusal.BadPatch, "7|sun"},
	{"insertion before or after", one(week), head + "@@ -2,0 +2 @@\n+x\n", refusal.BadPatch, "do not agree"},
	{"the same lines twice", one(week), head + top + tuesday + top + tuesday, refusal.BadPatch, "Merge"},
	{"two insertions at one place", one(week), head + "@@\n mon\n+x\n@@\n+y\n tue\n", refusal.BadPatch, "Merge"},
	{"a hunk with no change", one(week), head + "@@ -1 +1 @@\n mon\n", refusal.BadPatch, "no line that starts"},
	{"no hunk", one(week), head, refusal.BadPatch, "no hunk"},
	{"no hunk after another file", one(week), head + top + tuesday + "--- a/s/g\n+++ b/s/g\n",
		refusal.BadPatch, "a hunk must follow"},
	{"no hunk for a rename with edits", one(week),
		"diff --git a/s/f b/s/g\nsimilarity index 80%\nrename from s/f\nrename to s/g\n", refusal.BadPatch, "no hunk"},
	{"no hunk for a deletion", one(week), "diff --git a/s/f b/s/f\ndeleted file mode 100644\n", refusal.BadPatch, "1|mon"},
	{"no header", one(week), top + tuesday, refusal.BadPatch, "before any file header"},
	{"half a header", one(week), head + top + tuesday + "+++ b/s/n\n@@ -0,0 +1 @@\n+a\n", refusal.BadPatch, "half of a header"},
	{"old and new names differ", one(week), "--- a/s/f\n+++ b/s/g\n" + top + tuesday, refusal.BadPatch, "rename from"},
	{"the diff line differs", one(week), "diff --git a/s/g b/s/g\n--- a/s/f\n+++ b/s/f\n" + top + tuesday,
		refusal.BadPatch, "different files"},
	{"a new file that exists", files{"s/n": ""}, headNew + "@@ -0,0 +1 @@\n+a\n", refusal.BadPatch, "exists"},
	{"a rename onto a file", files{"s/f": "", "s/g": ""}, "rename from s/f\nrename to s/g\n", refusal.BadPatch, "exists"},
	{"a missing file", nil, head + top + tuesday, refusal.BadPatch, "no such file"},
	{"a file below a file", nil, headNew + "@@\n+a\n--- /dev/null\n+++ b/s/n/x\n@@\n+b\n", refusal.BadPatch, "folder"},
	{"a copy", one(week), "diff --git a/s/f b/s/g\ncopy from s/f\ncopy to s/g\n", refusal.BadPatch, "as a new file"},
	{"a folder's mode", nil, "diff --git a/s/n b/s/n\nnew file mode 040000\n", refusal.BadPatch, "100644"},
	{"Begin Patch", nil, "*** Begin Patch\n*** Add File: s/n\n+a\n*** End Patch\n", refusal.BadPatch, "unified diff"},
	{"a marker that names another file", one(week),
		"*** Update File: s/g\n" + head + top + tuesday, refusal.BadPatch, "unified diff"},
	{"added lines after an end marker", one(week),
		head + top + tuesday + "*** End Patch\n+more\n", refusal.BadPatch, "does not clearly end"},
	{"CR alone", one(week), strings.ReplaceAll(head+top+tuesday, "\n", "\r"), refusal.BadPatch, "CR alone"},
	{"SEARCH", one(week), head + top + tuesday + "\n<<<<<<< SEARCH\nsat\n=======\n>>>>>>> REPLACE\n",
		refusal.BadPatch, "unified diff"},
	{"a context diff", one(week), "*** s/f\n--- s/f\n***************\n*** 2 ****\n! tue\n--- 2 ----\n! TUE\n",
		refusal.BadPatch, "unified diff"},
	{"colours", one(week), "\x1b[1mdiff --git a/s/f b/s/f\x1b[m\n", refusal.BadPatch, "--no-color"},
	{"prose alone", nil, "Make it louder.\n", refusal.BadPatch, "unified diff"},

	{"a symbolic link", nil, "diff --git a/s/n b/s/n\nnew file mode 120000\n", refusal.ForbiddenPath, "s/n"},
	{"a submodule", nil, "diff --git a/s/n b/s/n\nindex 12..34 160000\n", refusal.ForbiddenPath, "s/n"},
	{"NUL", nil, headNew + "@@\n+\x00\n", refusal.BinaryPatch, "NUL"},
	{"UTF-16", nil, "\xff\xfed\x00i\x00", refusal.BinaryPatch, "UTF-16"},
	{"UTF-16, big end first", nil, "\xfe\xff\x00d\x00i", refusal.BinaryPatch, "UTF-16"},
	{"Latin-1", nil, headNew + "@@\n+caf\xe9\n", refusal.BinaryPatch, "UTF-8"},
	{"a binary hunk", nil, "diff --git a/s/f b/s/f\nindex 12..34\nGIT binary patch\n", refusal.BinaryPatch, "only text"},
	{"a binary remark", one(week), head + top + tuesday + "Binary files a/s/g and b/s/g differ\n", refusal.BinaryPatch, "s/g"},
	{"a binary file renamed", one("\x00"), "rename from s/f\nrename to s/g\n", refusal.BinaryPatch, "s/f"},
	{"a binary file's mode", one("\xff"), "diff --git a/s/f b/s/f\nold mode 100644\nnew mode 100755\n", refusal.BinaryPatch, "s/f"},
	{"a binary file deleted", one("\x00"), "diff --git a/s/f b/s/f\ndeleted file mode 100644\n", refusal.BinaryPatch, "s/f"},
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		t.Run(c.name, func(t *testing.T) {
			after, _, err := c.before.apply(c.patch)
			if !refusal.Is(err, c.code) || !strings.Contains(err.Error(), c.says) {
				t.Fatalf("got %q, %v; want %s that says %q", after, err, c.code, c.says)
			}
		})
	}
}
