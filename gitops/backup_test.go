package gitops

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestDamagedLibraryDoesNotReplaceABackup(t *testing.T) {
	t.Parallel()
	const words = "Rot sets in here."
	s := newTestHome(t, packWith("skills/indexes/notes.md", words))
	s.git("", "-c", "pack.compression=0", "repack", "-q", "-a", "-d", "-F", "--no-write-bitmap-index")
	l, file := s.open(t), filepath.Join(t.TempDir(), "backup")
	backup := func() ([]byte, error) {
		_, failed := l.Backup(t.Context(), file, func(string) error { return nil })
		data, err := os.ReadFile(file)
		succeed(t, err)
		return data, failed
	}
	good, err := backup()
	succeed(t, err)

	packs, _ := filepath.Glob(filepath.Join(l.local.packFolder(), "*.pack"))
	data, err := os.ReadFile(packs[0])
	succeed(t, err)
	succeed(t, os.Chmod(packs[0], 0o600))
	succeed(t, os.WriteFile(packs[0], bytes.Replace(data, []byte(words), bytes.ToUpper([]byte(words)), 1), 0o600))
	now, err := backup()
	wantError(t, err, "would not unpack")
	if !bytes.Equal(now, good) {
		t.Error("the good backup was replaced")
	}
}
