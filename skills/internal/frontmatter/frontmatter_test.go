package frontmatter

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var readable = []struct {
	name, fields, description string
	recovered                 bool
}{
	{"plain", "description: Helps.\n", "Helps.", false},
	{"literal block", "description: |\n  one\n  two\n", "one\ntwo", false},
	{"folded block", "description: >\n  one\n  two\n", "one two", false},
	{"quoted key", "'description': \"a\\tb\"\n", "a\tb", false},
	{"comment", "description: Fix issue #12\n", "Fix issue", false},
	{"hyphens", "description: a --- b\n", "a --- b", false},
	{"number", "description: 2048.0\n", "2048.0", false},
	{"list", "description: [later: x]\n", "[later: x]", false},
	{"alias", "x: &d Helps.\ndescription: *d\n", "Helps.", false},
	{"null", "description: ~\n", "", false},
	{"only a nested one", "metadata:\n  description: inner\n", "", false},

	{"colon", "description: Does a thing. Use when: asked\n", "Does a thing. Use when: asked", true},
	{"symbol first", "description: @State and more\n", "@State and more", true},
	{"unindented line", "description: first\nsecond\n", "first\nsecond", true},
	{"dialogue", "description: Say: hi\nuser: Hello\nContext: none\nassistant: Hi\n", "Say: hi\nuser: Hello\nContext: none\nassistant: Hi", true},
	{"repeated key", "description: first\ndescription: second\n", "first", true},
	{"another field is broken", "description: 'outer'\narguments:\n  - description: Profile (default: dev)\n", "outer", true},
}

func TestDescriptionHoweverItIsSaved(t *testing.T) {
	const body = "\nText.\n---\ndescription: not this\n"
	for _, c := range readable {
		for _, eol := range []string{"\n", "\r\n"} {
			header := "\uFEFF--- \nname: kit\n" + c.fields + "license: MIT\n----\t\n"
			d, err := Parse([]byte(strings.ReplaceAll(header, "\n", eol) + body))
			if err != nil {
				t.Fatalf("%s: %v", c.name, err)
			}
			if got := d.Text("description"); got != c.description || d.Recovered != c.recovered {
				t.Errorf("%s: got %q, recovered %v", c.name, got, d.Recovered)
			}
			if d.Text("name") != "kit" || d.Text("license") != "MIT" || d.Line("name") != 2 || d.Line("absent") != 0 || string(d.Body) != body {
				t.Errorf("%s: the rest is misread: %+v", c.name, d)
			}
		}
	}
}

func TestNoFrontMatter(t *testing.T) {
	for text, want := range map[string]error{
		"": ErrMissing, "# Title\n---\n---\n": ErrMissing, "----\na: b\n---\n": ErrMissing,
		"\n---\na: b\n---\n": ErrLate, " ---\na: b\n---\n": ErrLate, "---\ra: b\r---\r": ErrCR,
		"---": ErrUnclosed, "---\na: b\n--\n ---\n--- c\n": ErrUnclosed, "---\n---": nil,
	} {
		if _, err := Parse([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestList(t *testing.T) {
	want := []string{"Read", "Bash(git add:*)", "Grep"}
	for _, value := range []string{"Read, Bash(git add:*),Grep", "Read Bash(git add:*)\u3000Grep", "[Read, 'Bash(git add:*)', Grep]", "\n- Read\n- Bash(git add:*)\n- Grep\nbroken: a: b"} {
		if d, err := Parse([]byte("---\ntools: " + value + "\n---\n")); err != nil {
			t.Error(err)
		} else if got := d.List("tools"); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", value, got)
		}
	}
}

func TestRenameChangesOnlyTheName(t *testing.T) {
	for _, text := range []string{
		"---\nname: NAME\ndescription: old\n---\nname: old\n",
		"\uFEFF---\r\n# old\r\nname:   'NAME' # old\r\n\r\n---",
		"---\n{description: 锁 old, name: NAME}\n---\n",
		"---\ndescription: Use when: old\nname: NAME\n---\n",
		"---\ndescription: no name\n---\n",
		"no front matter",
	} {
		got := Rename([]byte(strings.Replace(text, "NAME", "old", 1)), "new")
		if want := strings.Replace(text, "NAME", "new", 1); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzParse holds that any file is read or refused, that CRLF reads as LF does,
// and that Rename keeps the description and the body.
func FuzzParse(f *testing.F) {
	for _, c := range readable {
		f.Add([]byte("---\nname: kit\n" + c.fields + "---\nBody.\n"))
	}
	f.Add([]byte("---\n{name: &n kit, description: *n, tools: [a, [b]]}\n---\n"))
	f.Add([]byte("---\nname: >\n  kit\n\"description\": {a: b}\n---\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := Parse(data)
		if err != nil {
			return
		}
		description := d.Text("description")
		if !bytes.HasSuffix(data, d.Body) || !utf8.ValidString(description) || slices.Contains(d.List("tools"), "") {
			t.Fatalf("body %q, description %q, tools %q", d.Body, description, d.List("tools"))
		}
		if !bytes.Contains(data, []byte("\r")) {
			windows, err := Parse(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))
			if err != nil || windows.Text("description") != description {
				t.Fatalf("with CRLF: %+v, %v; want %q", windows, err, description)
			}
		}
		renamed := Rename(data, "new")
		after, err := Parse(renamed)
		if err != nil || after.Text("description") != description || !bytes.Equal(after.Body, d.Body) ||
			after.Text("name") != "new" && !bytes.Equal(renamed, data) {
			t.Fatalf("renamed to %q: %v", renamed, err)
		}
	})
}

func TestSeparatorsThatOnlyLookPlain(t *testing.T) {
	for _, separator := range []string{":\u00a0", ":\u3000", ":\u202f ", "：", "：\u3000"} {
		for _, value := range []string{"Draws maps.", "Use when: asked"} {
			doc, err := Parse([]byte("---\nname" + separator + "maps\ndescription" + separator + value + "\ntools: Read\n---\n"))
			if err != nil || doc.Text("name") != "maps" || doc.Text("description") != value || doc.Text("tools") != "Read" || !doc.Recovered {
				t.Errorf("%q before %q: %+v, %v", separator, value, doc, err)
			}
		}
	}
	if doc, err := Parse([]byte("---\ndescription: \u00a0Draws\u00a0maps.\n---\n")); err != nil || doc.Text("description") != "Draws\u00a0maps." || doc.Recovered {
		t.Errorf("valid YAML: %+v, %v", doc, err)
	}
}
