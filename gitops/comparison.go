package gitops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"amux/gitops/internal/disk"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/skills/shorten"
)

// remoteFile holds a comparison, beside the local repository and in a backup. Like the other hints,
// it is ignored if it is missing, damaged or of another version.
const remoteFile = "remote.json"

// A comparison is what was learned at the last contact with a Remote.
type comparison struct {
	Version int    `json:"version"`
	Remote  string `json:"remote"`

	Head Revision `json:"head,omitempty"`
	Tip  Revision `json:"tip,omitempty"` // empty if the remote lacks the branch
	Distance
	Unrelated bool `json:"unrelated,omitempty"`
	// Emptied says that the repository had the branch, and now has none but the plugin's.
	Emptied bool `json:"emptied,omitempty"`
	// Shared are the newest commits of the library that the remote has been seen with. Lost is
	// one of them that it no longer has.
	Shared []Revision `json:"shared,omitempty"`
	Lost   Revision   `json:"lost,omitempty"`
	// Unlabelled is a revision in whose whole history no expert has a label.
	Unlabelled Revision `json:"unlabelled,omitempty"`
}

// branch returns the Branch that Remote names. No branch has a space in its name.
func (c comparison) branch() Branch {
	name, _, _ := strings.Cut(c.Remote, " ")
	return Branch(name)
}

// sharing returns what is known once the remote is seen to have a revision of the library.
func (c comparison) sharing(r Remote, revision Revision) comparison {
	return comparison{
		Version: hintVersion, Remote: r.String(), Head: revision, Tip: revision, Shared: []Revision{revision}, Unlabelled: c.Unlabelled,
	}
}

// alsoSharing returns c with more commits that the remote has been seen with.
func (c comparison) alsoSharing(revisions []Revision) comparison {
	for _, revision := range revisions {
		if !slices.Contains(c.Shared, revision) {
			c.Shared, c.Head = append(slices.Clip(c.Shared), revision), "" // with no Head, it is measured again
		}
	}
	return c
}

// obstacle returns the refusal that keeps the two histories from being joined, if there is one.
func (c comparison) obstacle(r Remote) error {
	switch {
	case c.Lost != "" && !r.AcceptRewrite:
		return rewritten(r, c.Lost)
	case c.Unrelated:
		return unrelated(r.Address, r.Branch)
	}
	return nil
}

func readComparison(dir string) (stored comparison) {
	data, err := os.ReadFile(filepath.Join(dir, remoteFile))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version != hintVersion {
		return comparison{}
	}
	return stored
}

// lastComparison returns the stored one if it is of a branch with this name, at whatever address:
// one repository has many, and amux cannot tell them apart.
func (p Peer) lastComparison() comparison {
	if stored := readComparison(filepath.Dir(p.library.local.dir)); stored.branch() == p.remote.Branch {
		return stored
	}
	return comparison{}
}

// storeComparison replaces last with c. It keeps what another push or pull has learned since last was read.
func (p Peer) storeComparison(last, c comparison) {
	err := p.library.home.updateComparison(func(stored comparison) comparison {
		if stored.branch() != p.remote.Branch {
			return c
		}
		return c.alsoSharing(slices.DeleteFunc(stored.Shared, func(r Revision) bool { return slices.Contains(last.Shared, r) }))
	})
	if err != nil {
		p.library.home.log.Warn().Err(err).Msg("could not record what the remote has")
	}
}

func (h *homeDir) updateComparison(update func(stored comparison) comparison) error {
	dir := filepath.Dir(h.localDir())
	folder, err := disk.Lock(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer folder.Close()
	return h.scratch.Use(func(scratch string) error {
		data, _ := json.Marshal(update(readComparison(dir))) // it holds nothing but text and numbers
		return renameio.WriteFile(filepath.Join(dir, remoteFile), data, 0o600, renameio.WithTempDir(scratch))
	})
}

// backUpComparison copies the stored comparison, if there is one, into the folder of a backup.
func (h *homeDir) backUpComparison(dir string) error {
	data, err := os.ReadFile(filepath.Join(filepath.Dir(h.localDir()), remoteFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, remoteFile), data, 0o600)
}

// recoverComparison adds what the backup in dir knows of the remote to what this home does.
func (h *homeDir) recoverComparison(dir string) error {
	saved := readComparison(dir)
	if saved.Remote == "" {
		return nil
	}
	return h.updateComparison(func(stored comparison) comparison {
		if stored.branch() != saved.branch() {
			return saved
		}
		return stored.alsoSharing(saved.Shared)
	})
}

// pulledTrailer holds the branch that a pull took, and its tip. Being part of the pull's commit, it
// is known from the moment that main moves, whatever becomes of the process or of remoteFile.
const pulledTrailer = "Amux-Pulled"

// lost returns a commit of the library that the remote once had and now lacks, if there is one.
func (p Peer) lost(ctx context.Context, head Revision, d divergence, last comparison) (Revision, error) {
	// An address that has nothing in common with the library, and never had, names another repository.
	if len(d.ours) == 0 || len(d.shared) == 0 && last.Remote != p.remote.String() {
		return "", nil
	} else if lost := d.lost(last.Shared); lost != "" {
		return lost, nil
	}
	query := Query{From: head, Keys: []string{pulledTrailer}}
	if len(d.shared) > 0 {
		query.Since = d.shared[0]
	}
	pulls, err := p.library.Log(ctx, query)
	for _, pull := range pulls {
		if tip, ok := strings.CutPrefix(pull.Trailer(pulledTrailer), string(p.remote.Branch)+" "); ok {
			return d.lost([]Revision{Revision(tip)}), nil // a later pull has accepted whatever an earlier one lost
		}
	}
	return "", err
}

// A divergence is how two histories differ.
type divergence struct {
	ours   []Revision     // the commits that only the library has
	theirs []PulledCommit // those that only the remote has, each before its parents
	shared []Revision     // the newest that both have
}

// diverge compares the library's head with a remote's tip, which repo must hold.
func (repo *scratchRepo) diverge(ctx context.Context, head, tip Revision) (divergence, error) {
	if head == tip {
		return divergence{shared: []Revision{head}}, nil
	}
	out, err := repo.Run(ctx, nil, "log", "-z", "--topo-order", "--left-right", "--boundary",
		"--format=%m%x00%P%x00%an <%ae>%x00"+commitFormat, string(head)+"..."+string(tip), "--")
	var d divergence
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 3+commitFields) {
		if len(fields) < 3+commitFields {
			break
		}
		switch commit := parseCommit(fields[3:]); fields[0] {
		case "<":
			d.ours = append(d.ours, commit.Revision)
		case ">":
			parent, _, _ := strings.Cut(fields[1], " ")
			d.theirs = append(d.theirs,
				PulledCommit{Commit: commit, Author: fmt.Sprintf("%.100s", oneLine(fields[2])), firstParent: Revision(parent)})
		default:
			d.shared = append(d.shared, commit.Revision)
		}
	}
	return d, err
}

// lost returns a commit of the library that the remote once had and now lacks, if there is one.
func (d divergence) lost(onceShared []Revision) Revision {
	if at := slices.IndexFunc(onceShared, func(r Revision) bool { return slices.Contains(d.ours, r) }); at >= 0 {
		return onceShared[at]
	}
	return ""
}

func unrelated(address source.Address, branch Branch) error {
	return refusal.New(refusal.UnrelatedHistories,
		"The library and %s of %s have no commit in common, so nothing was changed. Check remote.url and remote.branch. "+
			"To share this library, name an empty repository or a new branch. "+
			"To join that team, run `amux pull` in a new home, and `amux import` this library's experts there.", branch, address)
}

func rewritten(r Remote, lost Revision) error {
	return refusal.New(refusal.RemoteRewritten,
		"%s has been rewritten: it had revision %s, and no longer does. Nothing was changed. "+
			"To give it back what it lost, run `amux push --accept-rewrite`, after `amux pull --accept-rewrite` if it has new commits. "+
			"To leave that out for good, run `amux pull` in a new home.", r, lost.Short())
}

// someOf lists names in order, or the first few of many.
func someOf(names []string) string {
	return shorten.List(slices.Sorted(slices.Values(names)), 20)
}
