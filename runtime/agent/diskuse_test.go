package agent

import (
	"os"
	"path/filepath"
	"testing"

	"amux/skills"
)

func TestSessionBytesPassesOverAClosedFolder(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("no folder is closed to root")
	}
	home := t.TempDir()
	equal(t, skills.Files{"s/notes": {Data: []byte("12345")}}.Write(filepath.Join(home, sessionsDir)), nil)
	equal(t, os.Mkdir(filepath.Join(home, sessionsDir, "s", "closed"), 0), nil)
	equal(t, must(SessionBytes(home)), 5)
}
