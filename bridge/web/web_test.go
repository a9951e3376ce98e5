package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"amux/gitops/refusal"
)

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	home := t.TempDir()
	site, err := Listen(home, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	secret := func() string {
		link, err := EntranceOf(home).Link()
		if err != nil {
			t.Fatal(err)
		}
		_, secret, _ := strings.Cut(link, linkPath)
		return secret
	}
	fresh, old, unused := secret(), secret(), secret()
	if err := os.Chtimes(site.fileOf(old), time.Time{}, time.Now().Add(-linkLife)); err != nil {
		t.Fatal(err)
	}
	if !site.use(fresh) || site.use(fresh) || site.use(old) || site.use("") || site.use("../"+addressFile) {
		t.Error("want only the fresh link to work, once")
	}
	if err := site.Close(); err != nil || site.use(unused) {
		t.Errorf("a link outlives its page, or %v", err)
	}
}

// endless is a body that never ends, and counts what is read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, strings.Repeat("x", len(p))), nil
}

func TestABodyIsReadNoFurtherThanItsLimit(t *testing.T) {
	const upload, part = "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name="
	const file, text = part + "files; filename=a\r\n\r\n", part + "text\r\n\r\n"
	t.Setenv("TMPDIR", t.TempDir())
	for _, c := range []struct {
		kind, start  string
		length, most int
	}{
		{"application/x-www-form-urlencoded", "text=", -1, maxForm + 1},
		{upload, text, -1, 2 * maxForm},
		{upload, file, -1, maxForm + maxFiles + 1},
		{upload, file, maxForm + maxFiles + 1, 0},
	} {
		body := &endless{}
		raw := httptest.NewRequest(http.MethodPost, "/send", io.MultiReader(strings.NewReader(c.start), body))
		raw.Header.Set("Content-Type", c.kind)
		raw.ContentLength = int64(c.length)
		err := (&request{Request: raw, w: httptest.NewRecorder()}).readForm()
		if left, _ := os.ReadDir(os.TempDir()); !refusal.Is(err, refusal.TooLarge) || body.read > c.most || len(left) > 0 {
			t.Errorf("%+v: read %d bytes, left %d files, and got %v", c, body.read, len(left), err)
		}
	}
}

// submitted is what a browser sends for a text area.
func submitted(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestAFileThatIsLeftAloneKeepsEveryByte(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "锁", "\n", "\r\n", "\r", "\ufeff", "\u200b", "<U+200B>", "👩\u200d💻", "\x1b", " "}))
	rapid.Check(t, func(t *rapid.T) {
		file := strings.Join(pieces.Draw(t, "pieces"), "")
		if got := fromTextArea(file, submitted(inTextArea(file))); got != file {
			t.Fatalf("%q became %q", file, got)
		}
	})
}

func TestWhatIsTypedIsSavedAsTheFileWas(t *testing.T) {
	for _, c := range [][3]string{
		{"a\n", "a\nb", "a\nb\n"},
		{"a", "b", "b"},
		{"\ufeffa\r\nb\n", "c\nb\nd\n", "\ufeffc\r\nb\nd\r\n"},
		{"a\u200cb\n", "a<U+200C>b, <U+200B>\n", "a\u200cb, <U+200B>\n"},
		{"a\u200bb\n", "ab\n", "ab\n"},
		{"a\n", "", ""},
	} {
		if got := fromTextArea(c[0], submitted(c[1])); got != c[2] {
			t.Errorf("%q, typed as %q, became %q", c[0], c[1], got)
		}
	}
}
