//go:build agents

package agent

import (
	"path/filepath"
	"strings"
	"testing"
)

// An agent's own tool opens the attachments of its turn, and a member's turn none of an owner's.
func TestInstalledAttachments(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		r, spec := newRig(t, s.config), expert()
		spec.Workspace = s.workspace
		attach := func(conn *Conn, text string) string {
			return must(conn.Files().Attach(t.Context(), "租约 notes.txt", strings.NewReader(text), 0)).Path
		}
		conn := r.start(spec)
		owners := attach(conn, "The lease ends in March.\n")
		contains(t, s.reads(conn, owners), "The lease ends in March.")
		equal(t, s.writes(conn, filepath.Join(filepath.Dir(owners), "new")), false)
		equal(t, conn.Close(), nil)

		spec.Member, spec.Thread = true, "members"
		conn = r.start(spec)
		contains(t, s.reads(conn, attach(conn, "The rent is due.\n")), "The rent is due.")
		lacks(t, s.reads(conn, owners), "The lease ends in March.")
	})
}
