package archive

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// declaring returns an archive whose members claim to unpack to these sizes.
func declaring(t *testing.T, sizes ...uint64) string {
	t.Helper()
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i, size := range sizes {
		if _, err := w.CreateRaw(&zip.FileHeader{Name: fmt.Sprint("file", i),
			Method: zip.Deflate, UncompressedSize64: size}); err != nil {
			t.Fatal(err)
		}
	}
	if w.SetComment(fmt.Sprintf(mark, version)) != nil || w.Close() != nil {
		t.Fatal("could not write the archive")
	}
	return out.String()
}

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
		{declaring(t, 256<<20), "would unpack to more than 16 MiB"},
		{declaring(t, 10<<20, 10<<20), "would unpack"},
		{declaring(t, 1, 1<<64-1), "would unpack"},
		{declaring(t, make([]uint64, maxMembers+1)...), "1001 files"},
	} {
		path := filepath.Join(t.TempDir(), "backup")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.text, err, c.want)
		}
	}
}
