package gitops

import (
	"slices"

	"amux/gitops/internal/git"
	"amux/skills/keyscan"
)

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
