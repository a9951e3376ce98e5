package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"amux/skills"
)

// A Committer is who makes a commit. The zero Committer is amux, and does not sign.
type Committer struct {
	Name, Email string
	Sign        bool
}

// signLimit leaves time to type a passphrase.
const signLimit = 2 * time.Minute

// CommitTree writes a commit, and moves no ref. To sign it, git runs with the user's own settings.
func (g Git) CommitTree(ctx context.Context, by Committer, tree ID, message string, parents ...ID) (ID, error) {
	args := []string{"commit-tree", tree.String()}
	for _, parent := range parents {
		args = append(args, "-p", parent.String())
	}
	if by.Sign {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, signLimit, errors.New("it took over "+signLimit.String()))
		defer cancel()
		g, args = g.asUser().configured("i18n.commitEncoding", "UTF-8"), append(args, "-S")
	}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if by.Name != "" {
			g = g.With(role+"_NAME", by.Name)
		}
		if by.Email != "" {
			g = g.With(role+"_EMAIL", by.Email)
		}
	}
	line, err := g.Line(ctx, strings.NewReader(message), args...)
	if err != nil {
		return ID{}, err
	}
	return ParseID(line)
}

// A TreeEditor changes the files of the commit that [Git.Amend] is writing.
type TreeEditor struct{ stream *bufio.Writer }

// Put writes a file.
func (e TreeEditor) Put(path string, file skills.File) error {
	fmt.Fprintf(e.stream, "M %06o inline %s\ndata %d\n", modeOf(file), Quote(path), len(file.Data))
	_, err := e.stream.Write(file.Data)
	return err
}

// Remove deletes a file or a folder, if it is there.
func (e TreeEditor) Remove(path string) { fmt.Fprintf(e.stream, "D %s\n", Quote(path)) }

// Amend points ref at a commit with no parent, whose tree is base as edit changes it. Git reads only the folders
// that change, and no file is held in memory after it is Put. If edit fails, ref stays.
func (g Git) Amend(ctx context.Context, ref string, base ID, message string, edit func(TreeEditor) error) error {
	in, out := io.Pipe()
	edited := make(chan error, 1)
	go func() {
		stream := bufio.NewWriter(out)
		fmt.Fprintf(stream, "commit %s\ncommitter amux <amux@localhost> now\ndata %d\n%s\n", ref, len(message), message)
		if base != (ID{}) {
			fmt.Fprintf(stream, "M 040000 %s \"\"\n", base)
		}
		err := edit(TreeEditor{stream})
		if err == nil {
			fmt.Fprintln(stream, "done")
			err = stream.Flush()
		}
		edited <- errors.Join(err, out.Close())
	}()
	_, failed := g.Run(ctx, in, "fast-import", "--quiet", "--done", "--force", "--depth=0", "--date-format=now")
	_ = in.Close() // it cannot fail
	if err := <-edited; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return failed
}
