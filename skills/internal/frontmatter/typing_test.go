package frontmatter

import "testing"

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
