package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"amux/gitops/refusal"
	"amux/runtime/agent/builtin"
	"amux/runtime/document"
	"amux/runtime/sandbox"
	"amux/runtime/tools"
	values "amux/runtime/turn"
)

// Files moves files to and from the machine that an agent runs on.
type Files interface {
	// Attach keeps a file in the Session's folder, and reads its words. If it is too large, or
	// content fails, nothing is kept. The prompt has room for so many bytes of its words.
	Attach(ctx context.Context, name string, content io.Reader, room int) (Attachment, error)
	// Fetch returns a file of the workspace or of the Session's folder, if the launch may read it.
	Fetch(ctx context.Context, path string) (values.SentFile, error)
	// MarkSent records that a file has been delivered, so that the Session's copy need not outlast it.
	MarkSent(ctx context.Context, content Digest) error
}

// An Attachment is a file that is kept where the agent and its scripts can read it. It is plain data.
type Attachment struct {
	Path  string
	Size  int64
	Words string
	// WordsPath is the file that has all of its words, if they are many.
	WordsPath string
	Problem   values.FileProblemKind
}

// Files returns the files of the agent's launch.
func (c *Conn) Files() Files { return c.process.Files }

// sessionFiles are the folders that hold what a Session was given, and what its scripts made.
// Turns with an owner's access have their own, and may read the members' too.
type sessionFiles struct {
	attachments string   // only amux writes here
	output      string   // AMUX_OUTPUT
	readable    []string // both of those, and for an owner the members'
	sent        string   // has an empty file for each Digest that was delivered; only amux writes here
}

func sessionFilesIn(kept string, member bool) sessionFiles {
	own := filepath.Join(kept, filesDir, "members")
	readable := []string{own}
	if !member {
		own = filepath.Join(kept, filesDir, "owners")
		readable = append(readable, own)
	}
	return sessionFiles{
		attachments: filepath.Join(own, "attachments"), output: filepath.Join(own, "output"), readable: readable,
		sent: filepath.Join(kept, filesDir, "sent"),
	}
}

// NamedAttachments returns the folder, under the home, of each attachment of a Session whose path is in text.
// For a member it leaves out the owners'.
func NamedAttachments(text, session string, member bool) (folders []string) {
	for _, dir := range sessionFilesIn(SessionFolder(session), member).readable {
		folders = append(folders, regexp.MustCompile(regexp.QuoteMeta(dir)+`/attachments/\d+`).FindAllString(text, -1)...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// launchFiles are the Files of a launch on this machine.
type launchFiles struct {
	dirs    folders
	member  bool
	sandbox sandbox.Sandbox
	secrets sandbox.Secrets
}

// excerptBytes is how much the prompt gets of a file whose words do not fit.
const excerptBytes = 32 << 10

func (l launchFiles) Attach(ctx context.Context, name string, content io.Reader, room int) (Attachment, error) {
	dir, err := newNumberedFolder(l.dirs.files.attachments)
	if err != nil {
		return Attachment{}, fmt.Errorf("make the attachment's folder: %w", err)
	}
	a := Attachment{Path: filepath.Join(dir, values.FileName(name))}
	if a.Size, err = writeFile(a.Path, io.LimitReader(content, values.MaxFileBytes+1)); err != nil {
		return Attachment{}, errors.Join(err, os.RemoveAll(dir))
	} else if a.Size > values.MaxFileBytes {
		return Attachment{Problem: values.FileTooLarge}, os.RemoveAll(dir)
	}
	words, err := document.Read(ctx, l.sandbox, a.Path, max(room, excerptBytes), excerptBytes)
	a.Words, a.WordsPath, a.Problem = words.Text, words.Path, words.Problem
	return a, err
}

// newNumberedFolder gives each attachment a folder of its own, so that it keeps its name and replaces no other.
func newNumberedFolder(parent string) (string, error) {
	entries, _ := os.ReadDir(parent) // Mkdir reports what is wrong with it
	for n := len(entries) + 1; ; n++ {
		dir := filepath.Join(parent, strconv.Itoa(n))
		if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func writeFile(path string, content io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, content)
	return size, errors.Join(err, file.Close())
}

// minTellingSecret is the length from which the value of a secret is not in a file by chance.
const minTellingSecret = 8

func (l launchFiles) Fetch(_ context.Context, path string) (values.SentFile, error) {
	setup := builtin.Setup{Home: l.dirs.home, Member: l.member, SessionDirs: l.dirs.files.readable}
	file, err := builtin.OpenFile(setup, l.dirs.workspace, tools.ExpandOutput(path, l.dirs.files.output))
	if err != nil {
		return values.SentFile{}, refusal.New(refusal.NotFound,
			"There is no file %.300q that this turn may read. Give a path from skill_run's files, or one in the workspace.", path)
	}
	defer file.Close()
	var data bytes.Buffer
	if info, err := file.Stat(); err == nil {
		data.Grow(int(min(info.Size(), values.MaxFileBytes)) + bytes.MinRead + 1)
	}
	if _, err := data.ReadFrom(io.LimitReader(file, values.MaxFileBytes+1)); err != nil {
		return values.SentFile{}, err
	} else if data.Len() > values.MaxFileBytes {
		return values.SentFile{}, refusal.New(refusal.TooLarge,
			"%.300q is larger than %d MiB, the most that amux sends. Split it, or compress it.", path, values.MaxFileBytes>>20)
	}
	for name, value := range l.secrets.Values() {
		if len(value) >= minTellingSecret && bytes.Contains(data.Bytes(), []byte(value)) {
			return values.SentFile{}, refusal.New(refusal.SecretFound,
				"%.300q holds the value of the secret %s, so it was not sent. Make it again without that.", path, name)
		}
	}
	return values.SentFile{Name: values.FileName(path), Data: data.Bytes()}, nil
}

func (l launchFiles) MarkSent(_ context.Context, content Digest) error {
	if err := os.MkdirAll(l.dirs.files.sent, 0o700); err != nil {
		return err
	}
	return os.WriteFile(l.dirs.files.sentMark(content), nil, 0o600)
}
