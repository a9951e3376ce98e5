package gitops

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"amux/gitops/internal/disk"
	"amux/skills"
)

func TestDamagedLibraryDoesNotReplaceABackup(t *testing.T) {
	t.Parallel()
	const words = "Rot sets in here."
	s := newTestHome(t, packWith("skills/indexes/notes.md", words))
	s.git("", "-c", "pack.compression=0", "repack", "-q", "-a", "-d", "-F", "--no-write-bitmap-index")
	l, file := s.open(t), filepath.Join(t.TempDir(), "backup")
	backup := func() ([]byte, error) {
		_, failed := l.Admin().Backup(t.Context(), file, func(string) error { return nil })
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

func TestRepackingKeepsEveryRevisionReadable(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l, reader, first := s.open(t), s.open(t), s.head()
	dropped := reword(t, l, "dropped")
	frozen := current(t, reader)
	s.git("", "update-ref", mainRef, string(first))
	succeed(t, skills.Files{"tmp_pack_killed": {}, ".tmp-1-pack-killed.pack": {}}.Write(l.local.packFolder()))

	for n := range maxPacks {
		reword(t, l, fmt.Sprint(n))
	}
	if packs := countPacks(l.local.packFiles()); packs > maxPacks/2 {
		t.Errorf("%d publishes left %d packs", maxPacks, packs)
	}
	s.wantTidy()

	succeed(t, l.Admin().Tidy(t.Context()))
	if packs := countPacks(l.local.packFiles()); packs != 1 {
		t.Errorf("Tidy left %d packs", packs)
	}
	again, err := s.open(t).At(t.Context(), skills.Local, dropped)
	succeed(t, err)
	if prompt(t, frozen) != "dropped" || prompt(t, again) != "dropped" {
		t.Error("a revision that main no longer reaches has changed")
	}
	wantServed(t, reader, s.head())
}

func TestSweepSparesOnlyLiveScratchFolders(t *testing.T) {
	t.Parallel()
	s := newTestHome(t, packWith())
	l := s.open(t)
	succeed(t, l.home.scratch.Use(func(live string) error {
		succeed(t, skills.Files{"dead/git/HEAD": {}}.Write(l.home.scratch.Dir()))
		s.open(t)
		if dead := filepath.Join(l.home.scratch.Dir(), "dead"); disk.Absent(live) || !disk.Absent(dead) {
			t.Errorf("swept the live folder: %t, and the dead one: %t", disk.Absent(live), disk.Absent(dead))
		}
		return nil
	}))
}
