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
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/keyscan"
	"amux/skills/spelling"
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
	snapshot := &Snapshot{Ref: ref, Revision: v.Revision, Profile: profile,
		Labels: v.Pack.Labelling().Of(profile.Units()...), FS: v.FS}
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

// loadPack runs the Contract on files. If near is a similar View, it reads only what differs from
// that. An error means that git failed, not that the Pack is invalid.
func loadPack(files git.FS, near *View) (pack *skills.Pack, report skills.Report, fault error) {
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

// noExpert refuses a ref that v lacks. It does not know who is asking, so it never suggests a confidential expert.
func (v *View) noExpert(ref skills.Ref) error {
	var public []string
	labelling := v.Pack.Labelling()
	for _, profile := range v.Pack.Profiles() {
		if len(labelling) == 0 || len(labelling.Of(profile.Units()...)) == 0 {
			public = append(public, string(profile.Name))
		}
	}
	if near, ok := spelling.Nearest(string(ref.Name), public); ok {
		return refusal.New(refusal.NotFound, "There is no expert %s. Did you mean %s/%s?", ref, ref.Namespace, near)
	}
	return refusal.New(refusal.NotFound, "There is no expert %s. List the experts to see which there are.", ref)
}

// An AddedKey is a key that a change puts into a file.
type AddedKey struct {
	keyscan.Key

	Path   string // with any key in it hidden
	InName bool   // the key is in the path, so it has no line
}

// AddedKeys returns the keys that v has over an earlier View of the same Pack. A key is not added
// to a file that had it, nor if it only moves from one file to another.
func (v *View) AddedKeys(earlier *View, scanner keyscan.Scanner) ([]AddedKey, error) {
	deltas, err := git.Compare(v.files.Store, earlier.files.Root, v.files.Root)
	if err != nil {
		return nil, err
	}
	find := func(node git.Node) ([]keyscan.Key, error) {
		if !node.IsFile() {
			return nil, nil
		}
		data, err := v.files.Store.Blob(node.ID)
		return scanner.Find(data), err
	}
	var added []AddedKey
	left := map[keyscan.Fingerprint]bool{} // the keys that a file has lost
	for _, delta := range deltas {
		had, err := find(delta.Old)
		if err != nil {
			return nil, err
		}
		has, err := find(delta.New)
		if err != nil {
			return nil, err
		}
		inName := scanner.Find([]byte(delta.Path))
		if delta.Old.IsFile() && !delta.New.IsFile() {
			had = append(had, inName...)
		}
		for _, key := range keyscan.Without(had, has) {
			left[key.Fingerprint] = true
		}
		path := delta.Path
		if len(inName) > 0 {
			path = scanner.Hider("")(path)
		}
		if delta.New.IsFile() && !delta.Old.IsFile() {
			for _, key := range inName {
				added = append(added, AddedKey{key, path, true})
			}
		}
		for _, key := range keyscan.Without(has, had) {
			added = append(added, AddedKey{key, path, false})
		}
	}
	return slices.DeleteFunc(added, func(key AddedKey) bool { return left[key.Fingerprint] }), nil
}
