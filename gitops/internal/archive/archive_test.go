package archive

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpenRefusesWhatItCannotRead(t *testing.T) {
	var whole bytes.Buffer
	if err := Write(&whole, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ text, want string }{
		{strings.Replace(whole.String(), "format 1", "format 2", 1), "upgrade amux"},
		{strings.Replace(whole.String(), "amux", "some", 1), errForeign.Error()},
		{whole.String()[:whole.Len()-1], errForeign.Error()},
		{"", errForeign.Error()},
	} {
		path := filepath.Join(t.TempDir(), "backup")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}
