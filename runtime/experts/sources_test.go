package experts

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"amux/gitops"
	"amux/skills"
)

func TestWhatWasTakenComesBackFromItsTrailer(t *testing.T) {
	const unit = skills.Unit("skills/maps")
	lines := []string{"\n", "a line that is long\n", "another long line\r\n", "caf\xe9, in Latin-1\n", "no end", "\x00"}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var taken, committed skills.Files
		for _, files := range []*skills.Files{&taken, &committed} {
			*files = skills.Files{}
			for range 3 {
				var data []byte
				for range random.IntN(8) {
					data = append(data, lines[random.IntN(len(lines))]...)
				}
				(*files)[fmt.Sprintf("%s/%d\u200d.md", unit, random.IntN(4))] = skills.File{Data: data, Executable: random.IntN(4) == 0}
			}
		}
		trailer := SourceRecord{Unit: unit, From: "builtin/reviewer"}.Trailer(taken, committed)
		read := RecordedSources(gitops.Commit{Trailers: []gitops.Trailer{trailer}})
		if len(read) != 1 || strings.Contains(trailer.Value, "\u200d") {
			t.Fatalf("seed %d: %s cannot be stored", seed, trailer.Value)
		}
		if base, ok := restore(read[0].Differs, inside(unit, committed), unit); !ok || !WithKnownFiles(base, taken).Equal(taken) {
			t.Fatalf("seed %d: got %v, want %v", seed, base, taken)
		}
	}
}

func TestAPulledSourceIsNotBelievedBlindly(t *testing.T) {
	read := func(value string) []SourceRecord {
		return RecordedSources(gitops.Commit{Trailers: []gitops.Trailer{{Key: sourceTrailer, Value: value}}})
	}
	if got := read(`{"format":1,"unit":"skills/a","source":"https://me:secret@example.com/kit.git"}`); got != nil {
		t.Errorf("a source with a password was read: %v", got)
	}
	if got := read(`{"format":2,"unit":"skills/a","source":[]}`); len(got) != 1 || got[0].Check() == nil {
		t.Errorf("a newer format was not refused: %v", got)
	}
	for path, p := range map[string]piece{"a": {File: "a", Offset: 1, Length: 9}, "b": {Length: -1}, "../../x": {}} {
		if _, ok := restore(map[string]*takenFile{path: {Pieces: []piece{p}}}, skills.Files{"a": {Data: []byte("abc")}}, "skills/a"); ok {
			t.Errorf("%s was restored from %v", path, p)
		}
	}
}
