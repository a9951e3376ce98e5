package tools

import (
	"bytes"
	"os/exec"
	"path"
	"slices"
	"strings"

	"amux/gitops/refusal"
	"amux/skills/bom"
)

// byExtension lists, best first, the commands that can run a file with no shebang.
var byExtension = map[string][]string{
	".py": {"python3", "python"}, ".sh": {"bash", "sh"}, ".bash": {"bash"}, ".zsh": {"zsh"},
	".js": {"node", "bun"}, ".mjs": {"node", "bun"}, ".cjs": {"node", "bun"},
	".ts": {"bun", "tsx", "node"}, ".mts": {"bun", "tsx", "node"},
	".rb": {"ruby"}, ".pl": {"perl"}, ".php": {"php"}, ".lua": {"lua"}, ".r": {"Rscript"}, ".ps1": {"pwsh -NoProfile -File"},
}

var (
	markdown = []string{".md", ".markdown", ".mdx"}
	shells   = []string{"sh", "bash", "dash", "zsh", "ksh"}
)

// isScript reports whether a file of a Skill says what would run it.
func isScript(name string, data []byte) bool { return len(candidates(name, data)) > 0 }

// interpreterFor returns the command that runs a file of a Skill on this machine: that of its
// shebang, or else of its extension. The error is a refusal, not_found if that is not installed.
func interpreterFor(name string, data []byte) ([]string, error) {
	commands := candidates(name, data)
	if len(commands) == 0 {
		return nil, refusal.New(refusal.InvalidRequest,
			"%s is not a script: it is Markdown, or has neither a #! line nor a known extension", name)
	}
	for _, command := range commands {
		if _, err := exec.LookPath(command[0]); err != nil {
			continue
		}
		line, _, _ := bytes.Cut(data, []byte("\n"))
		if slices.Contains(shells, path.Base(command[0])) &&
			(bytes.HasSuffix(line, []byte("\r")) || bytes.HasPrefix(line, []byte(bom.Mark))) {
			return nil, refusal.New(refusal.InvalidRequest,
				"%s has Windows line ends or a byte order mark, which a shell cannot read; save it as plain UTF-8 with LF", name)
		}
		return command, nil
	}
	return nil, refusal.New(refusal.NotFound, "%s needs %s, which is not on amux's PATH; install it where the expert runs",
		name, path.Base(commands[0][0]))
}

// candidates returns the commands that could run a file, best first.
func candidates(name string, data []byte) (commands [][]string) {
	extension := strings.ToLower(path.Ext(name))
	if slices.Contains(markdown, extension) {
		return nil
	}
	words := shebang(data)
	if len(words) == 0 {
		for _, command := range byExtension[extension] {
			commands = append(commands, strings.Fields(command))
		}
		return commands
	}
	// The author's machine may keep the program elsewhere, and Debian has no python.
	programs := []string{path.Base(words[0])}
	if path.IsAbs(words[0]) {
		programs = slices.Insert(programs, 0, words[0])
	}
	if path.Base(words[0]) == "python" {
		programs = append(programs, "python3")
	}
	for _, program := range programs {
		commands = append(commands, append([]string{program}, words[1:]...))
	}
	return commands
}

// shebang returns the words of a file's #! line, without an env that only looks the program up.
func shebang(data []byte) []string {
	line, ok := bytes.CutPrefix(bytes.TrimPrefix(data, []byte(bom.Mark)), []byte("#!"))
	if !ok {
		return nil
	}
	line, _, _ = bytes.Cut(line, []byte("\n"))
	words := strings.Fields(string(line))
	if len(words) == 0 || path.Base(words[0]) != "env" {
		return words
	}
	rest := words[1:]
	if len(rest) > 0 && rest[0] == "-S" {
		rest = rest[1:]
	}
	if len(rest) > 0 && (strings.HasPrefix(rest[0], "-") || strings.Contains(rest[0], "=")) {
		return append([]string{"env"}, rest...)
	}
	return rest
}
