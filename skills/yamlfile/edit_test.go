package yamlfile

import "testing"

func TestEdits(t *testing.T) {
	rename := func(f *Editor) error {
		for _, item := range f.Value("list").Content {
			f.Replace(item, "my-"+item.Value)
		}
		return nil
	}
	set := func(f *Editor) error { return f.Set([]string{"a"}, "key") }
	nest := func(f *Editor) error { return f.Set("x", "bots", NewItem, "name") }
	remove := func(f *Editor) error { return f.Set(nil, "key") }
	for name, c := range map[string]struct {
		edit       func(*Editor) error
		text, want string
	}{
		"on one line":          {rename, "list: [锁, 'a',  a] # a\n", "list: [my-锁, 'my-a',  my-a] # a\n"},
		"saved on Windows":     {rename, "\uFEFFlist:\r\n\r\n    - a\r\n    - 7", "\uFEFFlist:\r\n\r\n    - my-a\r\n    - my-7"},
		"escaped":              {rename, "# note\nlist: [\"\\x62\"]\n", "# note\nlist: [\"my-b\"]\n"},
		"new key":              {set, "a:   1\r\n\r\nb: 2", "a:   1\r\n\r\nb: 2\r\nkey: [a]\r\n"},
		"key with no value":    {set, "key:\nb: 2\n", "key: [a]\nb: 2\n"},
		"comment on the value": {set, "key: [b] # note\n", "key: [a] # note\n"},
		"nested key":           {nest, "a: 1 # note\r\n", "a: 1 # note\r\nbots:\r\n    - name: x\r\n"},
		"removed key":          {remove, "# note\na: 1\nkey: 2\n", "# note\na: 1\n"},
		"new key, flow style":  {set, "{a: 1}\n", "{a: 1, key: [a]}\n"},
		"new key, closed":      {set, "---\na: 1\n---\n", "a: 1\nkey: [a]\n"},
	} {
		f, err := Edit([]byte(c.text))
		if err == nil {
			err = c.edit(f)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, err := f.Bytes(); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestOnlyAMappingCanBeEdited(t *testing.T) {
	for _, text := range []string{"", "- a", "a: b: c"} {
		if _, err := Edit([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
