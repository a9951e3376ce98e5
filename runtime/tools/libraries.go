package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"

	"amux/skills/bom"
)

var (
	// metadataBlock matches the comment in which a Python script declares what it needs, as PEP 723 has it.
	metadataBlock = regexp.MustCompile(`(?m)^# /// script\n((?:#(?: .*)?\n)+?)# ///$`)
	commentMark   = regexp.MustCompile(`(?m)^# ?`)
	// requirement matches a line of PEP 508 or of requirements.txt, and not an option, a path or an address.
	requirement   = regexp.MustCompile(`^\s*([A-Za-z0-9][A-Za-z0-9._-]*)(?:$|[\s\[(<>=!~@;])`)
	nameSeparator = regexp.MustCompile(`[-_.]+`)
)

// An inlineMetadata is what a Python script declares of itself.
type inlineMetadata struct {
	text         string
	Dependencies []string `toml:"dependencies"`
}

// metadataOf returns a script's inline metadata. It is empty if the script has none, or is not Python.
func metadataOf(name string, data []byte) (declared inlineMetadata, err error) {
	if !bytes.Contains(data, []byte("# /// script")) || !isPython(name, data) {
		return declared, nil
	}
	if block := metadataBlock.FindStringSubmatch(plainText(data)); block != nil {
		declared.text = commentMark.ReplaceAllString(block[1], "")
		_, err = toml.Decode(declared.text, &declared)
	}
	return declared, err
}

func plainText(data []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(data), bom.Mark), "\r\n", "\n")
}

func isPython(name string, data []byte) bool {
	return strings.EqualFold(path.Ext(name), ".py") || slices.ContainsFunc(shebang(data), func(word string) bool {
		return path.Base(word) == "uv" || strings.HasPrefix(path.Base(word), "python")
	})
}

// libraryNames returns the libraries that these requirements name, but for those that only some machines need.
func libraryNames(requirements []string) (names []string) {
	for _, line := range requirements {
		if match := requirement.FindStringSubmatch(line); match != nil && !strings.Contains(line, ";") {
			names = append(names, normalName(match[1]))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func normalName(library string) string {
	return nameSeparator.ReplaceAllString(strings.ToLower(library), "-")
}

// installedLibraries asks the python3 on amux's PATH what it has, leaving out the user's own, which
// no script can read. Nothing of a Skill's is run. If there is no Python, nothing is installed.
func installedLibraries(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	const list = "import importlib.metadata as m\nfor d in m.distributions(): print(d.metadata.get('Name'))"
	cmd := exec.CommandContext(ctx, "python3", "-I", "-c", list)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
	listed, _ := cmd.Output()
	return strings.Fields(normalName(string(listed)))
}

// onceInstalled returns a function that calls installedLibraries when it is first needed.
func onceInstalled(ctx context.Context) func() []string {
	return sync.OnceValue(func() []string { return installedLibraries(ctx) })
}

// missingLibraries returns the names in requirements that are not installed. It asks only if there are any.
func missingLibraries(requirements []string, installed func() []string) []string {
	return slices.DeleteFunc(libraryNames(requirements), func(name string) bool { return slices.Contains(installed(), name) })
}

// nodePackages returns what a package.json depends on. One that is not JSON is Node's to report.
func nodePackages(data []byte) []string {
	var manifest struct{ Dependencies map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(plainText(data)), &manifest)
	return slices.Sorted(maps.Keys(manifest.Dependencies))
}

func hasUV() bool {
	_, err := exec.LookPath("uv")
	return err == nil
}
