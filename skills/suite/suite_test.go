package suite

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"amux/skills"
	"amux/skills/bom"
)

const unit skills.Unit = "skills/locks"

const source = "skills/locks/evals/evals.json"

func pack(text string) skills.Files {
	return skills.Files{
		source:                                  {Data: []byte(text)},
		"skills/locks/evals/a.go":               {Data: []byte("a")},
		"skills/locks/evals/repo/cmd/b.go":      {Data: []byte("b")},
		"skills/locks/references/mutexes.md":    {Data: []byte("m")},
		"skills/locks/evals/fixtures/shop/c.go": {Data: []byte("c")},
		"pack.yaml":                             {},
	}
}

func read(text string) Suite { return Read(pack(text).FS(), unit) }

// describe gives each case a line: its id, and either why it is skipped or all that it holds.
func describe(cases []Case) string {
	var lines []string
	for _, c := range cases {
		parts := []string{c.ID, "skipped: " + c.Skipped}
		if c.Skipped == "" {
			parts = append([]string{c.ID, c.Prompt}, c.Sentences()...)
			for _, check := range c.Checks {
				parts = append(parts, check.Name)
			}
			parts = append(parts, slices.Sorted(maps.Keys(c.Files()))...)
		}
		lines = append(lines, strings.Join(parts, " | "))
	}
	return strings.Join(lines, "\n")
}

func TestDialects(t *testing.T) {
	for text, want := range map[string]string{
		`{"skill_name": "x", "evals": [{"id": 1.0, "prompt": "P", "expected_output": "E", "unknown": {}}]}`:      "1.0 | P | E",
		`[{"id": 0, "question": "P", "ground_truth": null, "expected_behavior": "B"}]`:                           "0 | P | B",
		`{"Cases": [{"name": "n", "Query": "P", "expectedOutput": "E", "expectations": ["A", "", null]}]}`:       "n | P | A",
		`{"prompt": "P", "expected_output": "E", "must_contain": "x"}`:                                           `#1 | P | must_contain "x"`,
		`{"evals": [{"prompt": "P", "json": true}], "negative": [{"query": "Q", "rubric": "R"}], "tags": ["t"]}`: "#1 | P | json\n#2 | Q | R",
		`{"evals": [{"name": "group", "cases": [{"prompt": "P", "must_not": ["N"]}]}]}`:                          "#1 | P | The expert avoids the fault that this names: N",
		`[{"messages": [{"role": "User", "content": "P"}], "assertions": ["A"]}]`:                                "#1 | P | A",

		`[{"prompt": "P", "assertions": [{"text": "slug", "description": "D", "type": "boolean"}]}]`:       "#1 | P | (boolean) slug: D",
		`[{"prompt": "P", "assertions": [{"type": "file_exists", "path": "x"}]}]`:                          `#1 | P | {"path":"x","type":"file_exists"}`,
		`[{"prompt": "P", "assertions": [{"type": "contains_pattern", "pattern": "a+", "text": "T"}]}]`:    `#1 | P | contains_pattern "a+"`,
		`[{"prompt": "P", "assertions": [{"text": "T", "check": {"contains_any": ["a", "b"]}}]}]`:          `#1 | P | contains_any ["a","b"]`,
		`[{"prompt": "P", "assertions": [{"text": "T", "check": {"files_exist": ["x"]}}]}]`:                `#1 | P | {"check":{"files_exist":["x"]},"text":"T"}`,
		`[{"prompt": "P", "json": true, "files": ["evals\\a.go", "a.go", "./evals/repo/"]}]`:               "#1 | P | json | a.go | evals/a.go | evals/repo/cmd/b.go",
		`[{"prompt": "P", "json": true, "files": ["x/locks/evals/a.go", "../references/mutexes.md"]}]`:     "#1 | P | json | references/mutexes.md | x/locks/evals/a.go",
		`[{"prompt": "P", "json": true, "files": [{"path": "c.go", "content": ""}, {"d.go": "package"}]}]`: "#1 | P | json | c.go | d.go",
		`[{"prompt": "P", "json": true, "files": "evals"}]`:                                                "#1 | P | json | evals/a.go | evals/fixtures/shop/c.go | evals/repo/cmd/b.go",
		`[{"input": {"prompt": "P"}, "setup": {"files": ["renamed/evals/a.go"]}, "json": true}]`:           "#1 | P | json | renamed/evals/a.go",
		`{"evals": []}`: "",

		// Where the cases are.
		`{"suites": [{"name": "g", "cases": [{"prompt": "P", "json": true}]}]}`:                         "#1 | P | json",
		`{"evals": [{"prompt": "P", "json": true}], "more": {"hard": [{"prompt": "Q", "json": true}]}}`: "#1 | P | json\n#2 | Q | json",
		`{"evals": {"b": {"prompt": "Q", "json": true}, "a": {"id": 7, "prompt": "P", "json": true}}}`:  "7 | P | json\nb | Q | json",
		`{"a": {"prompt": "P", "json": true}}`:                                                          "a | P | json",
		`{"task": "T", "evals": [{"id": "a"}]}`:                                                         "a | skipped: it asks nothing; give it a prompt",
		`{"evals": [], "meta": {"tests": ["unit"]}}`:                                                    "",

		// What they ask.
		`[{"scenario": "slug", "user_request": "P", "assert": ["A"]}]`:                             "#1 | P | A",
		`[{"id": "t", "turns": [{"prompt": "H", "expect": "X"}, {"prompt": "P", "expect": "A"}]}]`: "t | P | A",
		`[{"turns": ["H", "P"], "assertions": ["A"]}]`:                                             "#1 | P | A",
		`[{"prompt": "P", "turns": 3, "assertions": ["A"]}]`:                                       "#1 | P | A",
		`[{"prompt": "P", "json": true, "fixture": "shop"}]`:                                       "#1 | P | json | shop/c.go",
		`[{"prompt": "P", "json": true, "fixture": "A shop with no stock."}]`:                      "#1 | P | json",
		`[{"prompt": "P", "json": true, "files": [{"source": "a.go", "dest": "b.go"}]}]`:           "#1 | P | json | a.go",

		// What they check.
		`[{"prompt": "P", "execution": {"assertions": ["A"]}, "fixture": {"path": "evals/repo"}}]`: "#1 | P | A | evals/repo/cmd/b.go",
		`[{"prompt": "P", "expected_output": "E", "anti_expectations": ["N"]}]`:                    "#1 | P | E | The expert avoids the fault that this names: N",
		`[{"prompt": "P", "must_include": ["x"], "must_avoid": ["y"]}]`:                            "#1 | P | The answer includes this: x | The expert avoids the fault that this names: y",
		`[{"prompt": "P", "expected_sections": ["S"], "expected_skill": "locks"}]`:                 `#1 | P | expected_sections: ["S"]`,
		`[{"prompt": "P", "assertions": [{"text": "T", "passed": null, "evidence": ""}]}]`:         "#1 | P | T",
		`[{"prompt": "P", "assertions": [{"type": "not_contains", "text": "x"}]}]`:                 "#1 | P | (not_contains) x",
		`[{"prompt": "P", "assertions": [{"type": "contains_any", "text": "T", "terms": ["a"]}]}]`: `#1 | P | contains_any ["a"]`,
		`[{"prompt": "P", "executableAssertions": [{"type": "MUST_NOT_CONTAIN", "value": "a"}]}]`:  `#1 | P | MUST_NOT_CONTAIN "a"`,
		`[{"prompt": "P", "assertions": {"contains": ["a"], "not_contains": ["b"]}}]`:              `#1 | P | contains "a" | not_contains "b"`,
		`[{"prompt": "P", "assertions": [{"type": "regex", "value": "a", "negate": true}]}]`:       `#1 | P | {"negate":true,"type":"regex","value":"a"}`,
		`[{"prompt": "P", "assertions": [{"type": "not_contains", "pattern": "a|b"}]}]`:            `#1 | P | {"pattern":"a|b","type":"not_contains"}`,
		`[{"prompt": "P", "assertions": [{"type": "not_contains", "pattern": "a.go"}]}]`:           `#1 | P | not_contains "a.go"`,
		`[{"prompt": "P", "assertions": [{"type": "regex", "value": "/a/i"}]}]`:                    `#1 | P | {"type":"regex","value":"/a/i"}`,
		`[{"prompt": "P", "assertions": [{"type": "regex", "value": "a(?!b)"}]}]`:                  `#1 | P | {"type":"regex","value":"a(?!b)"}`,
	} {
		if s := read(text); describe(s.Cases) != want || len(s.Warnings) > 0 {
			t.Errorf("%s\ngot  %s %v\nwant %s", text, describe(s.Cases), s.Warnings, want)
		}
	}
}

func TestAFaultCostsOnlyItsCase(t *testing.T) {
	for entry, cause := range map[string]string{
		`7`:                                     "not an object",
		`{"assertions": ["A"]}`:                 "asks nothing",
		`{"prompt": "P"}`:                       "nothing to check",
		`{"prompt": "P", "must_contain": [""]}`: "nothing to check",
		`{"prompt": "P", "should_trigger": "no"}`:                                          "neither true nor false",
		`{"prompt": "P", "expected_skill": "locks"}`:                                       "nothing to check",
		`{"prompt": "P", "pattern": "(?=a)"}`:                                              "pattern is not valid",
		`{"prompt": "P", "assertions": [{"type": "regex", "value": "("}]}`:                 "pattern is not valid",
		`{"prompt": "P", "must_contain": [{"a": 1}]}`:                                      "must_contain holds",
		`{"prompt": "P", "json": {}}`:                                                      "neither true nor false",
		`{"prompt": "P", "json": true, "history": [3]}`:                                    "history",
		`{"prompt": "P", "json": true, "files": ["evals/c.go"]}`:                           `"evals/c.go" is missing`,
		`{"prompt": "P", "json": true, "files": ["../../pack.yaml"]}`:                      "not a path inside skills/locks",
		`{"prompt": "P", "json": true, "files": ["/etc/hosts"]}`:                           "not a path inside",
		`{"prompt": "P", "json": true, "files": ["C:\\a.go"]}`:                             "not a path inside",
		`{"prompt": "P", "json": true, "files": [{"path": "../x", "content": ""}]}`:        "not a path inside",
		`{"prompt": "P", "json": true, "files": [{"path": ".", "content": ""}]}`:           "not a path inside",
		`{"prompt": "P", "json": true, "files": [{"path": ".git/config", "content": ""}]}`: "not a path inside",
		`{"prompt": "P", "json": true, "files": ["evals.json"]}`:                           "no run may read",
	} {
		cases := read(`[` + entry + `, {"prompt": "P", "json": true}]`).Cases
		if len(cases) != 2 || !strings.Contains(cases[0].Skipped, cause) || cases[1].Skipped != "" {
			t.Errorf("%s: want %q, got\n%s", entry, cause, describe(cases))
		}
	}
}

func TestAFileThatCannotBeReadIsAWarning(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                       "not JSON",
		"{\n\"evals\": [\n1,]}":                  "line 3",
		"[] []":                                  "not JSON",
		`{"name": "x"}`:                          "no list of cases",
		"[\"caf\xe9\"]":                          "not UTF-8",
		"[" + strings.Repeat(" ", maxSize) + "]": "1 MiB",
	} {
		s := read(text)
		if len(s.Cases) > 0 || len(s.Warnings) != 1 || s.Warnings[0].Path != source || !strings.Contains(s.Warnings[0].Message, cause) {
			t.Errorf("%.20q: want %q, got %v", text, cause, s.Warnings)
		}
	}
}

func TestAWindowsFileReadsTheSame(t *testing.T) {
	clean := "{\"evals\": [\n{\"id\": \"锁\", \"prompt\": \"P\", \"assertions\": [\"A\"], \"files\": [\"a.go\"]}\n]}\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	want := read(clean).Cases
	for _, text := range []string{crlf, bom.Mark + crlf, wide} {
		if got := read(text).Cases; len(got) != 1 || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %s", text, describe(got))
		}
	}
	const capitals = "skills/locks/Evals/Evals.JSON"
	got := Read(skills.Files{capitals: {Data: []byte(clean)}, "skills/locks/Evals/a.go": {}}.FS(), unit).Cases
	if describe(got) != describe(want) || !Holds(capitals) || Holds("skills/locks/references/evals/a.md") || Holds("skills/evals/SKILL.md") {
		t.Errorf("in capitals: got %s", describe(got))
	}
}

func TestChecks(t *testing.T) {
	for keys, answers := range map[string][2]string{ // one that passes, and one that fails
		`"must_contain": ["Lock", 3]`:                                          {"3 Locks", "3 locks"},
		`"must_not_contain": ["CVE"]`:                                          {"cve", "a CVE"},
		`"must_contain_any": ["a", "b"]`:                                       {"b", "c"},
		`"mustNotMatch": "[0-9]"`:                                              {"a", "1"},
		`"pattern": "^a+$"`:                                                    {"aa", "ab"},
		`"json": true`:                                                         {"{}\n", "{"},
		`"assertions": [{"check": {"contains_any": ["a", "b"]}}]`:              {"B", "c"},
		`"assertions": [{"check": {"not_matches": ["a", "b"]}}]`:               {"c", "b"},
		`"assertions": [{"type": "not_contains_pattern", "pattern": "[0-9]"}]`: {"a", "1"},
	} {
		checks := read(`{"prompt": "P", ` + keys + `}`).Cases[0].Checks
		for i, answer := range answers {
			if fails := slices.ContainsFunc(checks, func(c Check) bool { return !c.Passes(Answer{Text: answer}) }); fails != (i == 1) {
				t.Errorf("%s on %q: fails = %t", keys, answer, fails)
			}
		}
	}
}

func TestCompare(t *testing.T) {
	// list makes a case of each ID:PROMPT. One with no prompt cannot run.
	list := func(text string) []Case {
		var entries []string
		for entry := range strings.FieldsSeq(text) {
			id, prompt, _ := strings.Cut(entry, ":")
			entries = append(entries, fmt.Sprintf(`{"id": %q, "prompt": %q, "json": true}`, id, prompt))
		}
		return read("[" + strings.Join(entries, ",") + "]").Cases
	}
	prompts := func(cases []Case) (text string) {
		for _, c := range cases {
			text += c.Prompt
		}
		return text
	}
	for _, c := range []struct{ before, after, both, weakened string }{
		{"1:a 2:b", "3:c 2:b 1:a", "abc", ""},
		{"1:a 2:b", "2:a 3:b", "ab", ""},
		{"1:a 2:b", "1:x", "ab", "ab"},
		{"1:a", "1:a 1:b", "ab", ""},
		{":a :b", ":c :a", "abc", "b"},
		{"1: 2:b", "1:a 2:b", "ab", ""},
	} {
		if both, weakened := Compare(list(c.before), list(c.after)); prompts(both) != c.both || prompts(weakened) != c.weakened {
			t.Errorf("%v: got %q and %q", c, prompts(both), prompts(weakened))
		}
	}
	files := pack(`{"prompt": "P", "json": true, "files": ["a.go"]}`)
	before := Read(files.FS(), unit).Cases
	files["skills/locks/evals/a.go"] = skills.File{Data: []byte("easier")}
	if _, weakened := Compare(before, Read(files.FS(), unit).Cases); len(weakened) != 1 {
		t.Error("a changed file does not weaken its case")
	}
}

func TestAppendOnlyInserts(t *testing.T) {
	draft := Draft{Prompt: "Is <这个> ]\n enough?", History: []Message{{"user", "H"}}, Assertions: []string{"A"}}
	for _, text := range []string{
		"[]", `{"tags": [], "evals": [], "z": [1]}`, `[{"id": 2, "prompt": "P", "json": true}]` + "\n",
		bom.Mark + "{\r\n\"cases\": [\r\n{\"prompt\": \"P\"}\r\n]\r\n}\r\n",
	} {
		_, after, err := Append(pack(text).FS(), unit, draft)
		if err != nil {
			t.Fatal(err)
		}
		written := string(after[source].Data)
		had, has := read(text).Cases, read(written).Cases
		both, weakened := Compare(had, has)
		if len(both) != len(had)+1 || len(weakened) > 0 || strings.HasPrefix(text, bom.Mark) != strings.HasPrefix(written, bom.Mark) ||
			strings.Contains(text, "\r") && strings.Count(written, "\r") != strings.Count(written, "\n") {
			t.Fatalf("%q became %q", text, written)
		}
		if last := has[len(had)]; last.Prompt != draft.Prompt || !slices.Equal(last.History, draft.History) || len(had) > 0 && last.ID == had[0].ID {
			t.Errorf("%q gained %+v", text, last)
		}
	}
	for _, text := range []string{"[", `{"prompt": "P"}`} {
		if _, _, err := Append(pack(text).FS(), unit, draft); err == nil || !strings.Contains(err.Error(), source) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// Whatever each known key holds, every entry is listed, and one that is ready has a prompt and something to check.
func TestNoEntryVanishes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := slices.Concat(idKeys, promptKeys, historyKeys, turnKeys, fileKeys, fixtureKeys, forbiddenKeys[:2], expectedKeys, assertionKeys[:3], []string{"pattern", "json", "must_contain"})
	values := []string{`null`, `true`, `3`, `""`, `"a.go"`, `"("`, `[]`, `["x", 1]`, `[[{}]]`, `{}`, `{"path": 1}`, `[{"type": "regex", "value": {}}]`}
	for range 2000 {
		var members []string
		for range random.IntN(6) {
			members = append(members, fmt.Sprintf("%q: %s", keys[random.IntN(len(keys))], values[random.IntN(len(values))]))
		}
		text := "[{" + strings.Join(members, ", ") + "}]"
		cases := read(text).Cases
		if len(cases) != 1 || cases[0].ID == "" {
			t.Fatalf("%s: got\n%s", text, describe(cases))
		}
		if c := cases[0]; c.Skipped == "" && (c.Prompt == "" || len(c.Checks)+len(c.Sentences()) == 0) {
			t.Fatalf("%s is ready", text)
		}
	}
}

func heavyPatterns(n int) string {
	return "[" + strings.Repeat(`{"prompt": "Q", "pattern": "a{1000}b{1000}"},`, n) + `{"prompt": "Q", "pattern": "(` + strings.Repeat("c", 60) + `){1000}"}]`
}

func TestReadingCompilesNoPattern(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cases := read(heavyPatterns(500)).Cases
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / 500; each > 40<<10 { // one that is compiled takes over 200 KB
		t.Errorf("reading took %d bytes a case", each)
	}
	if passes := cases[0].Checks[0].Passes; passes(Answer{Text: "ab"}) ||
		!passes(Answer{Text: strings.Repeat("a", 1000) + strings.Repeat("b", 1000)}) {
		t.Error("the pattern is misread")
	}
	if why := cases[500].Skipped; !strings.Contains(why, "repeats are written out") {
		t.Errorf("a pattern past the limit is skipped because %q", why)
	}
}

func BenchmarkReadHeavyPatterns(b *testing.B) {
	text := heavyPatterns(5000)
	b.ReportAllocs()
	for b.Loop() {
		read(text)
	}
}

func TestWordsBeforeAToolCallDoNotSpoilTheForm(t *testing.T) {
	answer := Answer{Text: "Let me look.\n\n[1]", Final: "[1]"}
	for keys, want := range map[string]bool{`"json": true`: true, `"pattern": "^\\[1"`: true, `"must_not_contain": "look"`: false} {
		if got := read(`{"prompt": "P", ` + keys + `}`).Cases[0].Checks[0].Passes(answer); got != want {
			t.Errorf("%s: passes = %t", keys, got)
		}
	}
}

func TestShouldTrigger(t *testing.T) {
	files := pack(`[{"prompt": "P", "should_trigger": true, "expected_output": "E"}]`)
	files["skills/locks/evals/trigger_eval.json"] = skills.File{Data: []byte(`[{"query": "Q", "should_trigger": false}]`)}
	files["skills/locks/evals/queries.json"] = skills.File{Data: []byte(`["SELECT 1"]`)}
	files["profiles/dba/evals/evals.json"] = skills.File{
		Data: []byte(`[{"prompt": "R", "should_trigger": true, "skill": "sql"}, {"prompt": "S", "should_trigger": true}]`)}
	s := Read(files.FS(), unit, skills.ProfileUnit("dba"))
	want := "#1 | P | E | should_trigger: it loads the Skill locks\n#1 | Q | should_trigger: it does not load the Skill locks\n" +
		"#1 | R | should_trigger: it loads the Skill sql\n#2 | skipped: its should_trigger is about no Skill"
	if !strings.HasPrefix(describe(s.Cases), want) || len(s.Warnings)+len(Unchecked(s.Cases)) > 0 {
		t.Fatalf("got %s %v", describe(s.Cases), s.Warnings)
	}
	for i, passes := range []bool{true, false, false} {
		if s.Cases[i].Checks[0].Passes(Answer{Skills: []skills.Name{"locks"}}) != passes {
			t.Errorf("case %d: passes = %t", i, !passes)
		}
	}
}

func TestAKeyThatLooksLikeACheckIsNamed(t *testing.T) {
	got := Unchecked(read(`[{"prompt": "P", "json": true, "max_words": 9, "expected_skill": "x", "notes": "N", "contains": "a"},
		{"prompt": "P", "expected_sections": ["graded"]}]`).Cases)
	if len(got) != 1 || !strings.Contains(got[0].Message, `check "expected_skill", "max_words", so`) {
		t.Errorf("got %v", got)
	}
	got = Unchecked(read(`[{"setup": {"max_words": 9},
		"turns": [{"prompt": "P", "assertions": ["A"]}, {"prompt": "Q", "must_contain": ["b"], "must_contain_any": ["c"]}]}]`).Cases)
	if len(got) != 1 || !strings.Contains(got[0].Message, `check "assertions", "max_words", "must_contain_any", so`) {
		t.Errorf("in a group and in turns, got %v", got)
	}
}
