package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"amux/runtime/turn"
)

// fileProblems word each problem with a file, given its name.
var fileProblems = map[turn.FileProblemKind]wording{
	turn.TooManyFiles: {
		"%s was left out: a message may have 10 files. Send it in another message.",
		"%s 未被使用：每条消息最多 10 个文件。请另发一条消息。",
	},
	turn.FileTooLarge: {
		"%s was left out: it is larger than 20 MiB. Send the part that matters.",
		"%s 未被使用：超过了 20 MiB 的上限。请只发送相关部分。",
	},
	turn.FileNotFetched: {"%s was left out: amux could not fetch it.", "%s 未被使用：amux 无法获取该文件。"},
	turn.FileNotText: {
		"The expert has %s as a file, without its content. amux reads UTF-8 text, PDF, .docx, .xlsx, .pptx, PNG, JPEG, GIF and WebP.",
		"专家收到了文件 %s，但没有其中的内容。amux 能读取 UTF-8 文本、PDF、.docx、.xlsx、.pptx、PNG、JPEG、GIF 和 WebP。",
	},
	turn.FileUnreadable: {
		"amux could not read the words of %s: it is broken, encrypted or too complex. " +
			"The expert has only the file. Save it again with no password, or paste its text.",
		"amux 无法读取 %s 的文字：文件已损坏、已加密或过于复杂。专家只收到了文件本身。请不设密码重新保存，或直接粘贴内容。",
	},
	turn.FileWordless: {
		"amux found no words in %s, so the expert has only the file. If it is a scan, send its pages as pictures.",
		"amux 在 %s 中没有找到文字，专家只收到了文件本身。如果是扫描件，请以图片形式发送。",
	},
	turn.FilePartlyRead: {
		"Some pages or parts of %s are pictures, or are broken, so the expert lacks their words. If they matter, send them as pictures.",
		"%s 的部分页面或内容是图片或已损坏，专家没有收到其中的文字。如有需要，请以图片形式发送。",
	},
	turn.FileNotShown: {
		"The expert has %s only as a file: it is shown 5 pictures with a message, of 5 MiB in all. Send fewer or smaller ones.",
		"专家只收到了文件 %s，看不到图片内容：每条消息最多查看 5 张图片，合计不超过 5 MiB。请减少数量或压缩后再发送。",
	},
	turn.FileNoReader: {
		"The expert has %s without its words, as amux could not start its reader in the sandbox. An owner can run amux doctor.",
		"专家收到了文件 %s，但没有其中的文字：amux 无法在沙箱中启动读取程序。所有者可运行 amux doctor 检查。",
	},
	turn.FileCut: {
		"%s is long, so the expert was given its start, and has to look up the rest in the file.",
		"%s 较长，专家只直接收到了开头部分，其余内容需要到文件中查阅。",
	},
	turn.FileNotUsed: {"%s was not used, as this message did not go to the expert.", "这条消息没有交给专家，因此 %s 未被使用。"},
	turn.FileNotSent: {"The expert's answer had a file, %s, that could not be delivered.", "专家的回答中有文件 %s，但未能送达。"},
}

// FileProblem says what became of a file.
func (l Language) FileProblem(p turn.FileProblem) string {
	text := fmt.Sprintf(fileProblems[p.Kind].in(l), p.Name)
	if p.Err != nil {
		text += "\n" + l.Explain(p.Err)
	}
	return text
}

// Saved is for a chat on this machine that cannot carry a file. If e has one, Saved puts it in a
// new temporary folder, and returns an event that gives its path. Any other event is returned as it is.
func (e Event) Saved() (Event, error) {
	file, ok := e.Post.(turn.SentFile)
	if !ok {
		return e, nil
	}
	dir, err := os.MkdirTemp("", "amux-file-")
	if err != nil {
		return e, err
	}
	path, err := SaveFile(dir, file)
	return Event{Language: e.Language, Text: e.Language.Pick("The expert sent a file: %s", "专家发来了文件：%s", path)}, err
}

// SaveFile writes a file in dir, and returns its path. If its name is taken, a number is added to that.
func SaveFile(dir string, file turn.SentFile) (string, error) {
	ending := filepath.Ext(file.Name)
	for n, name := 2, file.Name; ; n++ {
		out, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = out.Write(file.Data)
			return out.Name(), errors.Join(err, out.Close())
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(file.Name, ending), n, ending)
	}
}

// runAttach keeps a file of this machine for the owner's next message. It is read when that is sent.
func runAttach(ctx context.Context, c *call) error {
	if err := c.turn.Caller().Authorize(); err != nil {
		return err
	}
	path := typedPath(c.arguments[0])
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return c.invalid("There is no file %s. Give the path of one file.", "找不到文件 %s。请给出单个文件的路径。", path)
	} else if info.Size() > turn.MaxFileBytes {
		return c.invalid(fileProblems[turn.FileTooLarge].in(English), fileProblems[turn.FileTooLarge].in(Chinese), path)
	}
	open := func(context.Context) (io.ReadCloser, error) { return os.Open(path) }
	c.turn.AttachNext(turn.File{Name: info.Name(), Open: open})
	return c.notice(ctx, c.Pick("%s will go with your next message.", "%s 将随你的下一条消息发送。", path))
}
