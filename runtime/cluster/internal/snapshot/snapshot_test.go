package snapshot

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"amux/skills"
)

func expert(text string) skills.Files {
	return skills.Files{"prompt.md": {Data: []byte(text)}, "skills/a/run.sh": {Data: []byte{0, 0xff}, Executable: true}}
}

// get wants files back, and reports whether they had to be fetched.
func get(t *testing.T, c Cache, files skills.Files) (fetched bool) {
	t.Helper()
	hash, _ := Sum(files)
	got, err := c.Get(hash, func(w io.Writer) error {
		fetched = true
		return Write(w, files)
	})
	if err != nil || !reflect.DeepEqual(got, files) {
		t.Fatalf("got %v, %v", got, err)
	}
	return fetched
}

func pathOf(c Cache, files skills.Files) string {
	hash, _ := Sum(files)
	return filepath.Join(c.Dir, hash.String()+".tar")
}

func TestADamagedCopyIsFetchedAgain(t *testing.T) {
	c, files := Cache{Dir: t.TempDir(), Limit: 1 << 20}, expert("Be kind.")
	if !get(t, c, files) || get(t, c, files) {
		t.Fatal("want one fetch for two uses")
	}
	archive, _ := os.ReadFile(pathOf(c, files))
	if err := os.WriteFile(pathOf(c, files), bytes.Replace(archive, []byte("kind"), []byte("rude"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	if !get(t, c, files) || get(t, c, files) {
		t.Fatal("want one fetch to mend it")
	}
}

func TestADamagedFetchIsRefusedAndNotKept(t *testing.T) {
	c := Cache{Dir: t.TempDir(), Limit: 1 << 20}
	hash, _ := Sum(expert("Be kind."))
	_, err := c.Get(hash, func(w io.Writer) error { return Write(w, expert("Be rude.")) })
	if kept, _ := os.ReadDir(c.Dir); !errors.Is(err, ErrCorrupt) || len(kept) > 0 {
		t.Fatalf("got %v, and kept %v", err, kept)
	}
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	a, b, third := expert("a"), expert("b"), expert("c")
	var one bytes.Buffer
	_ = Write(&one, a)
	c := Cache{Dir: t.TempDir(), Limit: 2 * int64(one.Len())}
	for age, files := range []skills.Files{b, a} {
		get(t, c, files)
		_ = os.Chtimes(pathOf(c, files), time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour))
	}
	get(t, c, a)
	get(t, c, third)
	if get(t, c, a) || get(t, c, third) || !get(t, c, b) {
		t.Error("want b alone evicted")
	}

	c.Limit = 1
	get(t, c, expert("too large to keep"))
	if kept, _ := os.ReadDir(c.Dir); len(kept) > 0 {
		t.Errorf("kept %v", kept)
	}
}
