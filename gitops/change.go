package gitops

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"amux/gitops/internal/git"
	"amux/gitops/internal/patch"
	"amux/gitops/refusal"
	"amux/skills"
)

// A Change is what is done to the local Pack: first Remove, then Put, then Patch.
type Change struct {
	Base Revision
	// Target and Also are the only Profiles that Patch may touch. They have to exist afterwards.
	Target skills.Name
	Also   []skills.Name
	// RenamedFrom, if set, says that the change only moves this Profile to Target, and mends what names it.
	RenamedFrom skills.Name
	Remove      []skills.Unit
	// Put replaces each of its Units whole.
	Put   skills.Files
	Patch string
	// Template says that Put is only a suggestion: Patch may add one of its files as new, and so replace it.
	Template bool
	// Merge, if set, is the whole change. It must have been made against Base.
	Merge *Merge
	// Visit, if set, is called for each Unit that Patch names, before the Unit is read. An error
	// refuses the Change.
	Visit func(skills.Unit) error
	// CheckPath, if set, is called for each path that Patch names. An error refuses the Change.
	CheckPath func(string) error
	// MayBeEmpty allows a change that leaves the tree as it is.
	MayBeEmpty bool
	// SkipDiff leaves the text and the line counts out of the Preview.
	SkipDiff bool
}

// An outcome is the expected result of a Change, computed in memory. Git's result is compared
// with it, because git applies some faulty patches wrongly and exits 0.
type outcome struct {
	objects *git.Overlay
	// The root trees: at Base, with Put in place, and patched.
	base, start, end git.ID
	put              skills.Files
	patched          *patch.Result
	// units are the Units that Put or Patch names. deltas are the paths that differ in the result.
	units  []skills.Unit
	deltas []git.Delta
	// findRenames has the diff show a file that moved as a rename.
	findRenames bool
	// merge is set if this is git's own result of a Merge. Then start, put and units are not.
	merge *Merge
}

func (o *outcome) files(root git.ID) git.FS { return git.FS{Store: o.objects, Root: root} }

func (c Change) outcome(base *View) (*outcome, error) {
	if c.Merge != nil {
		if c.Merge.base != base.Revision {
			return nil, Conflict(base.Revision, c.Merge.base)
		}
		return c.Merge.outcome, nil
	}
	parsed, err := patch.Parse(c.Patch)
	if err != nil {
		return nil, err
	}
	named, err := c.patchedUnits(parsed)
	if err != nil {
		return nil, err
	}
	o := &outcome{objects: git.NewOverlay(base.files.Store), base: base.files.Root, put: c.Put, findRenames: c.RenamedFrom != ""}
	replaced := append(c.Put.Units(), c.Remove...)
	o.units = slices.Compact(slices.Sorted(slices.Values(append(named, replaced...))))

	if c.Template {
		o.put = maps.Clone(c.Put)
		for _, path := range parsed.Creates() {
			delete(o.put, path)
		}
	}
	nodes := map[string]git.Node{}
	for _, unit := range replaced {
		nodes[string(unit)] = git.Node{}
	}
	for path, file := range o.put {
		if err := skills.CheckPath(path); err != nil {
			return nil, refusal.New(refusal.ForbiddenPath, "%v.", err)
		}
		nodes[path] = o.objects.Add(file)
	}
	if o.start, err = o.objects.Edit(o.base, nodes); err != nil {
		return nil, clash(err)
	}
	if err := o.apply(parsed); err != nil {
		return nil, err
	}
	o.deltas, err = git.Compare(o.objects, o.base, o.end)
	return o, err
}

// patchedUnits returns the Units that a patch names. It refuses a patch that names a path
// which the Change may not touch.
func (c Change) patchedUnits(parsed *patch.Patch) ([]skills.Unit, error) {
	named := map[skills.Unit]bool{}
	for _, path := range parsed.Paths() {
		if err := skills.CheckPath(path); err != nil {
			return nil, refusal.New(refusal.ForbiddenPath, "%v.", err)
		}
		unit, _ := skills.UnitOf(path)
		if name, isProfile := unit.Profile(); isProfile && name != c.Target && !slices.Contains(c.Also, name) {
			return nil, refusal.New(refusal.ForbiddenPath,
				"%q belongs to another expert. This patch may touch only pack.yaml, %s/ and skills/, "+
					"and in an update the experts that also_refs names. "+
					"No patch can rename an expert: the owner sends /rename REF NEW for that.",
				path, skills.ProfileUnit(c.Target))
		}
		if c.CheckPath != nil {
			if err := c.CheckPath(path); err != nil {
				return nil, err
			}
		}
		if c.Visit != nil && !named[unit] {
			if err := c.Visit(unit); err != nil {
				return nil, err
			}
		}
		named[unit] = true
	}
	return slices.Collect(maps.Keys(named)), nil
}

func (o *outcome) apply(parsed *patch.Patch) (err error) {
	start := o.files(o.start)
	o.patched, err = parsed.Apply(func(path string) (*patch.File, error) {
		node, err := start.Lookup(path)
		if err != nil || !node.IsFile() {
			return nil, err
		}
		data, err := o.objects.Blob(node.ID)
		return &patch.File{Data: data, Executable: node.Mode == git.Executable}, err
	})
	if err != nil {
		return err
	}
	nodes := map[string]git.Node{}
	for _, change := range o.patched.Changes {
		if nodes[change.Path] = (git.Node{}); change.New != nil {
			nodes[change.Path] = o.objects.Add(skills.File(*change.New))
		}
	}
	o.end, err = o.objects.Edit(o.start, nodes)
	return clash(err)
}

func clash(err error) error {
	if clash, ok := errors.AsType[*git.ClashError](err); ok {
		return refusal.New(refusal.BadPatch, "%v. Delete what is there, or choose another name.", clash)
	}
	return err
}

// fileDeltas leaves out the folders.
func (o *outcome) fileDeltas() []git.Delta {
	return slices.DeleteFunc(slices.Clone(o.deltas), func(d git.Delta) bool { return !d.Old.IsFile() && !d.New.IsFile() })
}

// content returns a file's bytes, or nil if node is not a file.
func (o *outcome) content(node git.Node) ([]byte, error) {
	if !node.IsFile() {
		return nil, nil
	}
	return o.objects.Blob(node.ID)
}

// hiddenControls finds the added lines that a person and a model would read differently.
func (o *outcome) hiddenControls() (findings []skills.Finding, _ error) {
	if o.merge != nil {
		return o.pulledControls()
	}
	for _, change := range o.patched.Changes {
		for _, line := range change.Added {
			findings = withHiddenControl(findings, change.Path, line)
		}
	}
	return findings, nil
}

// withHiddenControl adds a finding if the line has such a character, unless there are many already.
func withHiddenControl(findings []skills.Finding, path string, line patch.Line) []skills.Finding {
	const named = 20
	if found := skills.HiddenControls(line.Text); len(found) > 0 && len(findings) < named {
		return append(findings, skills.Finding{Path: path, Line: line.Number,
			Message: fmt.Sprintf("adds %U, a bidirectional override or tag character that hides text from people; remove it", found[0])})
	}
	return findings
}
