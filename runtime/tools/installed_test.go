//go:build agents

package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amux/runtime/sandbox"
)

// The real reference servers, which make test-agents installs.
func TestInstalledServers(t *testing.T) {
	t.Setenv("TRACKER_KEY", "k-5f2a90")
	t.Setenv("UNRELATED", "not-for-servers")
	granted, other := t.TempDir(), t.TempDir()
	for _, dir := range []string{granted, other} {
		if err := os.WriteFile(filepath.Join(dir, "notes"), []byte("private words"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p := NewProxy(ProxyOptions{Sandbox: sandbox.Sandbox{Home: t.TempDir(), Config: sandbox.Config{Read: []string{granted}}}, Servers: Servers{
		"all":   {Command: []string{"mcp-server-everything"}, Env: map[string]string{"KEY": "${TRACKER_KEY}"}},
		"files": {Command: []string{"mcp-server-filesystem", granted, other}},
	}})
	defer p.Close()
	for _, problem := range p.Discover(t.Context(), []string{"all", "files"}) {
		if t.Logf("%+v", problem); problem.Failure != "" {
			t.FailNow()
		}
	}
	reading := func(dir string) string { return fmt.Sprintf(`{"path":%q}`, filepath.Join(dir, "notes")) }
	for _, test := range []struct{ server, tool, arguments, want, not string }{
		{"all", "get-sum", `{"a":2,"b":3}`, "5", "error"},
		{"all", "get-env", `{}`, "<secret TRACKER_KEY>", "not-for-servers"},
		{"all", "get-tiny-image", `{}`, "[an image", "iVBOR"},
		{"files", "read_text_file", reading(granted), "private words", "EACCES"},
		{"files", "read_text_file", reading(other), "EACCES", "private words"}, // the server allows it, and the sandbox does not
	} {
		result, err := call(t.Context(), p, test.server, test.tool, test.arguments)
		if err != nil || !strings.Contains(result.Text, test.want) || strings.Contains(result.Text, test.not) {
			t.Errorf("%s: %q, %v", test.tool, result.Text, err)
		}
	}
}
