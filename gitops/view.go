package gitops

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"amux/gitops/internal/git"
	"amux/skills"
)

// A View is a whole Pack at one moment. It never changes, and its files are
// read from git's objects, so holding one costs almost nothing.
type View struct {
	Revision Revision // empty for a tree that has only been previewed
	Tree     TreeID
	Pack     *skills.Pack
	FS       fs.FS

	files git.FS
}

func newView(revision Revision, files git.FS, pack *skills.Pack) *View {
	return &View{Revision: revision, Tree: TreeID(files.Root.String()), Pack: pack, FS: files, files: files}
}

// A Snapshot is one expert of a View.
type Snapshot struct {
	Ref      skills.Ref
	Revision Revision
	Profile  skills.Profile
	Skills   []skills.Skill
	Labels   skills.Labels // its own, and those of its Skills
	// Digest is equal for two Snapshots if and only if the expert is the same in both.
	Digest string
	// FS is the whole Pack.
	FS fs.FS
}

// Snapshot returns the expert that ref names in v.
func (v *View) Snapshot(ref skills.Ref) (*Snapshot, error) {
	profile, ok := v.Pack.Profile(ref.Name)
	if !ok {
		return nil, v.noExpert(ref)
	}
	snapshot := &Snapshot{Ref: ref, Revision: v.Revision, Profile: profile, Labels: v.Pack.Labelling().Of(profile.Units()...), FS: v.FS}
	for _, name := range profile.Skills {
		skill, _ := v.Pack.Skill(name) // the Contract holds
		snapshot.Skills = append(snapshot.Skills, skill)
	}
	digest := sha256.New()
	for _, unit := range profile.Units() {
		node, err := v.files.Lookup(string(unit))
		if err != nil {
			return nil, err
		}
		digest.Write(node.ID[:])
	}
	err := json.NewEncoder(digest).Encode(profile) // with the defaults of pack.yaml
	snapshot.Digest = hex.EncodeToString(digest.Sum(nil))
	return snapshot, err
}

// check runs the Contract on files. If near is a similar View, it reads only what differs from
// that. An error means that git failed, not that the Pack is invalid.
func check(files git.FS, near *View) (pack *skills.Pack, report skills.Report, fault error) {
	files.OnFault = func(err error) { fault = cmp.Or(fault, err) }
	if near != nil {
		touched, err := differingUnits(near.files, files)
		if err == nil {
			pack, report = near.Pack.Revise(files, touched)
			return pack, report, fault
		} else if !errors.Is(err, errOutsideUnits) && !errors.Is(err, git.ErrDamaged) {
			return nil, report, err
		}
	}
	if objects, ok := files.Store.(*git.Objects); ok {
		files.Store = objects.Preload(files.Root)
	}
	pack, report = skills.Load(files)
	return pack, report, fault
}

var errOutsideUnits = errors.New("the trees differ outside their Units")

// unitFolders hold the Units other than pack.yaml.
var unitFolders = []string{"profiles", "skills"}

// differingUnits compares two Packs without looking inside a Unit.
func differingUnits(a, b git.FS) ([]skills.Unit, error) {
	names, err := differing(a, b, ".")
	var units []skills.Unit
	for _, name := range names {
		if name == string(skills.ManifestUnit) {
			units = append(units, skills.ManifestUnit)
			continue
		} else if !slices.Contains(unitFolders, name) {
			return nil, errOutsideUnits
		}
		inside, err := differing(a, b, name)
		if err != nil {
			return nil, err
		}
		for _, unit := range inside {
			units = append(units, skills.Unit(name+"/"+unit))
		}
	}
	return units, err
}

// differing lists the names that differ in one folder, which either side may lack.
func differing(a, b git.FS, dir string) ([]string, error) {
	var trees [2]git.Tree
	for i, files := range []git.FS{a, b} {
		node, err := files.Lookup(dir)
		if node.Mode == git.Folder {
			trees[i], err = files.Store.Tree(node.ID)
		} else if node != (git.Node{}) {
			err = errOutsideUnits
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Collect(trees[0].Differing(trees[1])), nil
}
