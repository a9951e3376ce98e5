//go:build agents

package tools

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"amux/runtime/sandbox"
	"amux/skills"
)

// serveWheel is an index with the one library ledgerfold.
func serveWheel(t *testing.T, requests *atomic.Int32) (index string) {
	const name, info = "ledgerfold-1.0-py3-none-any.whl", "ledgerfold-1.0.dist-info/"
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for file, text := range map[string]string{
		"ledgerfold.py":   "TOTAL = 119\n",
		info + "METADATA": "Metadata-Version: 2.1\nName: ledgerfold\nVersion: 1.0\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "ledgerfold.py,,\n" + info + "METADATA,,\n" + info + "WHEEL,,\n" + info + "RECORD,,\n",
	} {
		w, err := archive.Create(file)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write([]byte(text))
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); r.URL.Path {
		case "/ledgerfold/":
			w.Header().Set("Content-Type", "text/html")
			_, _ = w.Write([]byte(`<a href="/` + name + `">` + name + `</a>`))
		case "/" + name:
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(wheel.Bytes()))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(web.Close)
	return web.URL
}

func TestInstalledUVProvidesDeclaredLibraries(t *testing.T) {
	if !hasUV() {
		t.Fatal("uv is not on PATH")
	}
	var requests atomic.Int32
	head := "# /// script\n# dependencies = ['ledgerfold']\n# [[tool.uv.index]]\n# url = '" + serveWheel(t, &requests) +
		"'\n# default = true\n# ///\nimport ledgerfold, subprocess, sys\n"
	r := newRunner(t, map[string]string{
		"kit/scripts/total.py": head + "print(ledgerfold.TOTAL, sys.stdin.read())\n",
		"kit/scripts/child":    "#!/usr/bin/env -S uv run --script\n" + head + "subprocess.run(['python', '-c', 'import ledgerfold; print(1)'])\n",
		"kit/scripts/write.py": head + "open(ledgerfold.__file__, 'a')\n",
		"kit/scripts/lost.py":  strings.Replace(head, "'ledgerfold'", "'absent'", 1),
	})
	for file, text := range map[string]string{"uv.toml": "not TOML", ".python-version": "2.1", "ledgerfold.py": "TOTAL = 0"} {
		if err := os.WriteFile(filepath.Join(r.Workspace, file), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const offline, network = skills.OfflineScripts, skills.NetworkScripts
	total := Script{Script: "scripts/total.py", Stdin: "in"}
	for i, step := range []struct {
		access       skills.ScriptAccess
		owner        bool
		script       Script
		stdout, note string
		asks         bool
	}{
		{offline, true, total, "", "`scripts: network`", false},
		{network, true, total, "119 in\n", "", true},
		{network, true, Script{Script: "scripts/write.py"}, "", "sandbox", false},
		{network, true, Script{Script: "scripts/child"}, "1\n", "", false},
		{offline, true, Script{Module: "scripts.total"}, "119 \n", "", false},
		{offline, false, total, "", "`scripts: network`", false},
		{network, false, total, "119 in\n", "", true},
		{network, true, Script{Script: "scripts/lost.py"}, "", "could not install", true},
	} {
		r.Access, step.script.Skill = step.access, "kit"
		got, err := r.Run(t.Context(), ScriptCall{Script: step.script, OwnerAccess: step.owner})
		if asked := requests.Swap(0); err != nil || got.Stdout != step.stdout || !strings.Contains(got.Note, step.note) ||
			(got.ExitCode == 0) != (step.note == "") || step.asks != (asked > 0) {
			t.Errorf("step %d: got %+v, %v, after %d requests", i, got, err, asked)
		}
	}
}

func TestInstalledUVTakesItsIndexFromASecret(t *testing.T) {
	r := newRunner(t, map[string]string{
		"kit/a.py": "# /// script\n# dependencies = ['ledgerfold']\n# ///\nimport ledgerfold\nprint(ledgerfold.TOTAL)\n",
	})
	r.Defined = sandbox.Secrets{"UV_DEFAULT_INDEX": {Value: serveWheel(t, new(atomic.Int32)), Members: true}}
	r.Access, r.Secrets = skills.NetworkScripts, []string{"UV_DEFAULT_INDEX"}
	r.want(t, "a.py", "119\n")
}
