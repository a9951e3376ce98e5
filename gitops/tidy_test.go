package gitops

import (
	"fmt"
	"path/filepath"
	"testing"

	"amux/skills"
)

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

	succeed(t, l.Tidy(t.Context()))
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
	succeed(t, l.inScratch(func(live string) error {
		succeed(t, skills.Files{"dead/git/HEAD": {}}.Write(l.scratchFolder()))
		s.open(t)
		if dead := filepath.Join(l.scratchFolder(), "dead"); absent(live) || !absent(dead) {
			t.Errorf("swept the live folder: %t, and the dead one: %t", absent(live), absent(dead))
		}
		return nil
	}))
}
