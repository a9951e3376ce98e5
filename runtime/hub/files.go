package hub

import (
	"context"
	"fmt"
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

// attachFiles moves the message's files to the agent's machine, and adds their places and words to its Material.
// What goes wrong with one is told to both the sender and the agent, and costs no other.
func (t *Turn) attachFiles(ctx context.Context, to agent.Files) error {
	room := maxFileWords
	for i, file := range t.takeFiles() {
		kept, err := agent.Attachment{Problem: turn.TooManyFiles}, error(nil)
		if i < turn.MaxFiles {
			kept, err = attach(ctx, to, file, room)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			kept = agent.Attachment{Problem: turn.FileNotFetched}
		}
		name := turn.FileName(file.Name)
		if kept.Problem != "" {
			t.post(ctx, turn.FileProblem{Name: name, Kind: kept.Problem, Err: err})
		}
		room -= len(kept.Words)
		t.addMaterial(describeFile(name, file.Quoted, kept))
	}
	return nil
}

func attach(ctx context.Context, to agent.Files, file turn.File, room int) (agent.Attachment, error) {
	if file.Size > turn.MaxFileBytes {
		return agent.Attachment{Problem: turn.FileTooLarge}, nil
	}
	content, err := file.Open(ctx)
	if err != nil {
		return agent.Attachment{}, err
	}
	defer content.Close()
	return to.Attach(ctx, file.Name, content, room)
}

// fileProblems word each problem with an attachment for the agent.
var fileProblems = map[turn.FileProblemKind]string{
	turn.TooManyFiles:   fmt.Sprintf("It was left out, as a message may bring %d files.", turn.MaxFiles),
	turn.FileTooLarge:   fmt.Sprintf("It was left out, as it is larger than %d MiB.", turn.MaxFileBytes>>20),
	turn.FileNotFetched: "It was left out, as amux could not fetch it.",
	turn.FileNotText:    "It is not UTF-8 text or a document that amux reads, so its content is not given here.",
	turn.FileUnreadable: "amux could not read its words: it is broken, encrypted or too complex.",
	turn.FileWordless:   "amux found no words in it. It may be a scan.",
	turn.FileNoReader:   "amux could not start its reader of documents, so its words are not given here.",
	turn.FileCut:        "Its words are too long for this message, so only their start is given here.",
}

// describeFile tells the agent of one attachment.
func describeFile(name string, quoted bool, kept agent.Attachment) string {
	var text strings.Builder
	if quoted {
		fmt.Fprintf(&text, "[amux] The file %q came with a quoted or earlier message.", name)
	} else {
		fmt.Fprintf(&text, "[amux] The file %q is attached.", name)
	}
	if kept.Problem != "" {
		text.WriteString(" " + fileProblems[kept.Problem])
	}
	if kept.Path == "" {
		return text.String() + " Say so if it matters."
	}
	fmt.Fprintf(&text, " It has %d bytes, and you and your scripts can read it at:\n%s", kept.Size, kept.Path)
	if kept.WordsPath != "" && kept.WordsPath != kept.Path {
		text.WriteString("\nMore of its words are in:\n" + kept.WordsPath)
	}
	if kept.Words != "" {
		text.WriteString("\n" + asMaterial(kept.Words))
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

func (t *Turn) addMaterial(text string) {
	m := &t.job.message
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
			t.addMaterial(fmt.Sprintf("[amux] The file %q is attached. %s", turn.FileName(file.Name), asMaterial(words.Text)))
		}
	}
	t.job.message.Files = unused
}

// reportUnusedFiles names the sender's files if the message did not go to an agent.
func (t *Turn) reportUnusedFiles(ctx context.Context) {
	for _, file := range t.job.message.Files {
		if !file.Quoted {
			t.post(ctx, turn.FileProblem{Name: turn.FileName(file.Name), Kind: turn.FileNotUsed})
		}
	}
}
