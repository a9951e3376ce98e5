package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"amux/runtime/tools"
	"amux/skills"
)

// The limits on what is read of a Task's workspace.
const (
	maxWrittenFiles = 500
	maxWrittenBytes = 16 << 20
)

// Written is how a Task's workspace differs from the Inputs that it began with. It is plain data.
// What its scripts left in $AMUX_OUTPUT counts as a new folder of that name.
type Written struct {
	Files   skills.Files // new or changed
	Removed []string
	// Unread says, for each path that is there too, why it is not among the Files.
	Unread map[string]string
}

// Written reads the workspace of a Task that has one of its own, on the agent's machine.
func (c *Conn) Written(ctx context.Context) (Written, error) {
	if c.process.Written == nil {
		return Written{}, errors.New("the agent's files cannot be read")
	}
	return c.process.Written(ctx)
}

// writtenReader returns a Process's Written, or nil if the workspace is not the Task's own.
func writtenReader(spec Spec, dirs folders) func(context.Context) (Written, error) {
	if !spec.Task || spec.Workspace != "" || spec.CopyOf != "" {
		return nil
	}
	inputs := spec.Inputs
	return func(ctx context.Context) (Written, error) {
		// The agent may have put a link in its workspace's place, so the way there is confined too.
		launch, err := os.OpenRoot(dirs.launch)
		if err != nil {
			return Written{}, err
		}
		defer launch.Close()
		workspace, err := openFolder(launch, "workspace")
		if err != nil {
			return Written{}, fmt.Errorf("the run has removed its workspace: %w", err)
		}
		defer workspace.Close()
		w := Written{Files: skills.Files{}, Removed: removed(workspace, inputs), Unread: map[string]string{}}
		shownAs := outputName(workspace, inputs)
		// The output comes first, since a workspace may be full of installed packages.
		if output, err := openFolder(launch, sessionFilesIn("", spec.Member).output); err == nil {
			defer output.Close()
			w.read(ctx, output, shownAs, nil)
		} else if !errors.Is(err, fs.ErrNotExist) {
			w.Unread[shownAs] = "it cannot be listed"
		}
		w.read(ctx, workspace, "", inputs)
		return w, context.Cause(ctx)
	}
}

// openFolder refuses a link in the folder's place.
func openFolder(parent *os.Root, name string) (*os.Root, error) {
	if info, err := parent.Lstat(name); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return parent.OpenRoot(name)
}

// outputName returns a name for the scripts' output folder that the workspace does not use, and did not.
func outputName(workspace *os.Root, inputs skills.Files) string {
	paths := slices.Collect(maps.Keys(inputs))
	for name := tools.OutputVariable; ; name += "_" {
		given := slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p+"/", name+"/") })
		if _, err := workspace.Lstat(name); err != nil && !given {
			return name
		}
	}
}

// read adds the files of root that differ from inputs, under the folder shownAs. It goes
// breadth first, so that installed packages cannot crowd out the files at the top.
func (w Written) read(ctx context.Context, root *os.Root, shownAs string, inputs skills.Files) {
	room := maxWrittenBytes
	for _, file := range w.Files {
		room -= len(file.Data)
	}
	leave := func(name, why string) { w.Unread[path.Join(shownAs, name)] = why }
	for queue := []string{"."}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		entries, err := fs.ReadDir(root.FS(), queue[0])
		if err != nil {
			leave(queue[0], "it cannot be listed")
		}
		for _, entry := range entries {
			switch name := path.Join(queue[0], entry.Name()); {
			case len(w.Files)+len(w.Unread) >= maxWrittenFiles:
				leave(name, fmt.Sprintf("only %d files are read, so neither is anything after it", maxWrittenFiles))
				return
			case !utf8.ValidString(name) || strings.EqualFold(entry.Name(), ".git"):
				leave(name, "its name is .git, or is not UTF-8")
			case entry.IsDir():
				queue = append(queue, name)
			case !entry.Type().IsRegular():
				leave(name, "it is a link or a special file")
			default:
				input, given := inputs[name]
				data, err := readUpTo(root, name, max(room, len(input.Data))+1)
				switch {
				case err != nil:
					leave(name, "it cannot be read")
				case given && bytes.Equal(data, input.Data):
				case len(data) > room:
					leave(name, fmt.Sprintf("only %d MiB are read in all", maxWrittenBytes>>20))
				default:
					w.Files[path.Join(shownAs, name)], room = skills.File{Data: data}, room-len(data)
				}
			}
		}
	}
}

// readUpTo does not wait for a pipe that has taken a file's place since it was listed.
func readUpTo(root *os.Root, name string, limit int) ([]byte, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fs.ErrInvalid, err)
	}
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

// removed returns the inputs that are no longer regular files.
func removed(root *os.Root, inputs skills.Files) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inputs)), func(name string) bool {
		info, err := root.Lstat(name)
		return err == nil && info.Mode().IsRegular()
	})
}
