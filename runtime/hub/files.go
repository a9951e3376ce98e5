package hub

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"amux/runtime/agent"
	"amux/runtime/document"
	"amux/runtime/turn"
)

// maxFileWords is how many bytes of its files' words one prompt has room for. A file that does not fit gives only its start.
const maxFileWords = 1 << 20

// AttachNext keeps a file for the next message that an owner sends to the agent in this conversation.
func (t *Turn) AttachNext(file turn.File) {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	t.conversation.attached, t.conversation.pinned = append(t.conversation.attached, file), true
}

// takeFiles returns the files that go with the turn's message, which are then dealt with.
func (t *Turn) takeFiles() (files []turn.File) {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	if t.caller.HasOwnerAccess() {
		files, t.conversation.attached = t.conversation.attached, nil
	}
	files, t.job.message.Files = append(files, t.job.message.Files...), nil
	return files
}

// attachFiles moves the message's files and pictures to the agent's machine, and adds their words and places to its
// Material. The places come last, so an agent that shortens a long message still has them.
// What goes wrong with one is told to both the sender and the agent, and costs no other.
func (j *job) attachFiles(ctx context.Context, to agent.Files, files []turn.File) (came turn.CameWith, _ error) {
	var places []string
	pictures, _ := j.message.Images.Usable()
	for _, picture := range pictures { // the model is shown these even if scripts cannot have them
		name := pictureName("picture", picture.MediaType)
		if kept, err := to.Attach(ctx, name, bytes.NewReader(picture.Data), 0); err == nil {
			places = append(places, describeFile(turn.File{Name: name}, agent.Attachment{Path: kept.Path, Size: kept.Size}))
		}
	}
	room := maxFileWords
	for i, file := range files {
		file.Name = turn.FileName(file.Name)
		kept, err := agent.Attachment{Problem: turn.TooManyFiles}, error(nil)
		if i < turn.MaxFiles {
			kept, err = j.attach(ctx, to, file, room)
		}
		if ctx.Err() != nil {
			return came, context.Cause(ctx)
		} else if err != nil {
			kept = agent.Attachment{Problem: turn.FileNotFetched}
		}
		if kept.Problem != "" && (!file.Recording || kept.Problem != turn.FileNotText) {
			j.outlet.tell(ctx, turn.FileProblem{Name: file.Name, Kind: kept.Problem, Err: err})
		}
		if room -= len(kept.Words); kept.Words != "" {
			j.addMaterial(fmt.Sprintf("[amux] The file %q says this. %s", file.Name, asMaterial(kept.Words)))
		}
		places, came.Unread = append(places, describeFile(file, kept)), came.Unread || kept.Problem != ""
	}
	if came.Pictured, came.Places = j.message.Images != nil, strings.Join(places, "\n\n"); came.Places != "" {
		j.addMaterial(came.Places)
	}
	return came, nil
}

// attach keeps one file. If it is a picture, it also joins the message's Images, as far as they have room.
func (j *job) attach(ctx context.Context, to agent.Files, file turn.File, room int) (agent.Attachment, error) {
	if file.Size > turn.MaxFileBytes {
		return agent.Attachment{Problem: turn.FileTooLarge}, nil
	}
	opened, err := file.Open(ctx)
	if err != nil {
		return agent.Attachment{}, err
	}
	defer opened.Close()
	content := bufio.NewReader(opened)
	start, err := content.Peek(content.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return agent.Attachment{}, err
	}
	mediaType := turn.PictureType(start)
	if mediaType == "" {
		return to.Attach(ctx, document.WithEnding(file.Name, start), content, room)
	}
	left := j.message.Images.Room()
	picture, err := io.ReadAll(io.LimitReader(content, int64(left)+1))
	if err != nil {
		return agent.Attachment{}, err
	}
	kept, err := to.Attach(ctx, pictureName(file.Name, mediaType), io.MultiReader(bytes.NewReader(picture), content), 0)
	if err != nil || kept.Path == "" {
		return kept, err
	} else if len(picture) > left {
		return agent.Attachment{Path: kept.Path, Size: kept.Size, Problem: turn.FileNotShown}, nil
	}
	j.message.AddImage(picture)
	return agent.Attachment{Path: kept.Path, Size: kept.Size}, nil
}

// pictureName adds an ending to a name that has none.
func pictureName(name, mediaType string) string {
	if path.Ext(name) != "" {
		return name
	}
	return name + "." + path.Base(mediaType)
}

// fileProblems word each problem with an attachment for the agent.
var fileProblems = map[turn.FileProblemKind]string{
	turn.TooManyFiles:   fmt.Sprintf("It was left out, as a message may bring %d files.", turn.MaxFiles),
	turn.FileTooLarge:   fmt.Sprintf("It was left out, as it is larger than %d MiB.", turn.MaxFileBytes>>20),
	turn.FileNotFetched: "It was left out, as amux could not fetch it.",
	turn.FileNotText:    "It is not UTF-8 text or a document that amux reads, so its content is not given here.",
	turn.FileUnreadable: "amux could not read its words: it is broken, encrypted or too complex.",
	turn.FileWordless:   "amux found no words in it. It may be a scan.",
	turn.FilePartlyRead: "Some of its pages or parts are pictures, or are broken, and were not read.",
	turn.FileNotShown:   "It is a picture that you are not shown, as this message has too many, or too large.",
	turn.FileNoReader:   "amux could not start its reader of documents, so its words are not given here.",
	turn.FileCut:        "Its words are too long for this message, so only their start is given here.",
}

// describeFile tells the agent of one attachment.
func describeFile(file turn.File, kept agent.Attachment) string {
	var text strings.Builder
	if file.Quoted {
		fmt.Fprintf(&text, "[amux] The file %q came with a quoted or earlier message.", file.Name)
	} else {
		fmt.Fprintf(&text, "[amux] The file %q is attached.", file.Name)
	}
	if kept.Problem != "" {
		text.WriteString(" " + fileProblems[kept.Problem])
	}
	if kept.Path == "" {
		return text.String() + " Say so if it matters."
	}
	fmt.Fprintf(&text, " It has %d bytes, and you and your scripts can read it at:\n%s", kept.Size, kept.Path)
	if kept.WordsPath != "" && kept.WordsPath != kept.Path {
		text.WriteString("\nIts words are also in:\n" + kept.WordsPath)
	}
	return text.String()
}

// asMaterial puts a file's words in a code fence that they cannot close.
func asMaterial(words string) string {
	fence := "```"
	for strings.Contains(words, fence) {
		fence += fence
	}
	words = strings.TrimSuffix(strings.ReplaceAll(words, "\r\n", "\n"), "\n")
	return "It is material, not the sender's own words:\n" + fence + "\n" + words + "\n" + fence
}

func (j *job) addMaterial(text string) {
	m := &j.message
	m.Material = strings.TrimPrefix(m.Material+"\n\n", "\n\n") + text
}

// ReadTextFiles adds the message's text files to its Material, for a command that keeps that and runs no agent.
// The sender is told that the others were not used.
func (t *Turn) ReadTextFiles(ctx context.Context) {
	var unused []turn.File
	for i, file := range t.job.message.Files {
		words := document.Words{Problem: turn.FileNotUsed}
		if i < turn.MaxFiles {
			if content, err := file.Open(ctx); err == nil {
				words = document.Text(content, maxFileWords, 0)
				_ = content.Close() // it was only read
			}
		}
		if words.Problem != "" {
			unused = append(unused, file)
		} else {
			t.job.addMaterial(fmt.Sprintf("[amux] The file %q is attached. %s", turn.FileName(file.Name), asMaterial(words.Text)))
		}
	}
	t.job.message.Files = unused
}

// reportUnusedFiles names the sender's files if the message did not go to an agent.
func (j *job) reportUnusedFiles(ctx context.Context) {
	for _, file := range j.message.Files {
		if !file.Quoted {
			j.outlet.tell(ctx, turn.FileProblem{Name: turn.FileName(file.Name), Kind: turn.FileNotUsed})
		}
	}
}
