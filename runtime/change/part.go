package change

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// Divisible reports whether some of p's hunks may be taken without the others.
func (p *Proposal) Divisible() bool {
	return p.Change.Merge == nil && p.Operation != turn.Rename && p.Operation != turn.Retire
}

// Part returns the Writer for the hunks of whole that are kept.
func (p *Pipeline) Part(ctx context.Context, whole *Proposal, kept func(gitops.Hunk) bool) (Writer, error) {
	v, err := whole.Result.Keeping(kept)
	if err != nil {
		return nil, err
	}
	paths := map[string]bool{}
	for _, hunk := range whole.Preview.Hunks() {
		paths[hunk.Path] = paths[hunk.Path] || kept(hunk)
	}
	// The new patch is git's own, but the owner still needs to know that the first was repaired.
	repairs := slices.DeleteFunc(slices.Clone(whole.Preview.Warnings), func(w skills.Warning) bool {
		return w.Code != gitops.PatchRepaired || w.Path != "" && !paths[w.Path]
	})
	write, err := p.partWriter(ctx, whole, v)
	return write.With(func(e *Edit) {
		others := slices.DeleteFunc(slices.Clone(e.Warnings), func(w skills.Warning) bool { return w.Code == gitops.PatchRepaired })
		e.Warnings, e.Subject = slices.Concat(others, repairs), ""
	}), err
}

// partWriter writes the part as a patch, so that it keeps whatever others publish before it is confirmed.
func (p *Pipeline) partWriter(ctx context.Context, whole *Proposal, v gitops.Versions) (Writer, error) {
	if len(whole.Change.Put)+len(whole.Change.Remove) == 0 {
		patch, err := p.Library.Differ().Files(ctx, v.Before, v.Part)
		edit := whole.Edit
		edit.Change.Patch = patch
		return func(_ context.Context, base Base) (Edit, error) {
			now := edit
			now.Change.Base = base.Revision
			return now, nil
		}, err
	}
	// A change that puts whole files in place, as a fork does, is made and then partly undone.
	// No patch can hold a binary file, so those are mended in what it puts.
	var binary []string
	for _, path := range whole.Result.Paths {
		if !skills.IsText(v.Before[path].Data) || !skills.IsText(v.After[path].Data) {
			binary = append(binary, path)
		}
	}
	after, part := maps.Clone(v.After), maps.Clone(v.Part)
	for _, path := range binary {
		delete(after, path)
		delete(part, path)
	}
	write := whole.Writer.With(func(e *Edit) {
		put := skills.Files{}
		maps.Copy(put, e.Change.Put)
		for _, path := range binary {
			delete(put, path)
			if file, exists := v.Part[path]; exists {
				put[path] = file
			}
		}
		e.Change.Put = put
	})
	undo, err := p.Library.Differ().Files(ctx, after, part)
	if undo == "" {
		return write, err
	}
	return Amend(write, undo), err
}

var numberRange = regexp.MustCompile(`^#?(\d+)(?:-(\d+))?$`)

// ChooseHunks returns the numbers of the hunks that a person's list names. It has numbers, ranges such as 2-4,
// and the paths of files or folders, with commas or spaces between them. The end of a path will do if only one has it.
func ChooseHunks(hunks []gitops.Hunk, list string) (map[int]bool, error) {
	chosen := map[int]bool{}
	if choosePath(hunks, list, chosen) { // a path may hold commas and spaces
		return chosen, nil
	}
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",，、\n", r) }) {
		if choosePath(hunks, item, chosen) {
			continue
		}
		for word := range strings.FieldsSeq(item) {
			if !chooseNumbers(hunks, word, chosen) && !choosePath(hunks, word, chosen) {
				return nil, unknownHunk(hunks, word)
			}
		}
	}
	if len(chosen) == 0 {
		return nil, unknownHunk(hunks, list)
	}
	return chosen, nil
}

func unknownHunk(hunks []gitops.Hunk, word string) error {
	return refusal.New(refusal.InvalidRequest, "%.100q names no hunk and no one file of the preview. "+
		"Give numbers from 1 to %d, or whole paths. The preview still waits, and /diff shows it again.", word, len(hunks))
}

func chooseNumbers(hunks []gitops.Hunk, word string, chosen map[int]bool) bool {
	m := numberRange.FindStringSubmatch(width.Fold.String(word))
	if m == nil {
		return false
	}
	first, _ := strconv.Atoi(m[1]) // out of range, it is the largest int
	last := first
	if m[2] != "" {
		last, _ = strconv.Atoi(m[2])
	}
	if first < 1 || last < first || last > len(hunks) {
		return false
	}
	for number := first; number <= last; number++ {
		chosen[number] = true
	}
	return true
}

func choosePath(hunks []gitops.Hunk, typed string, chosen map[int]bool) bool {
	name := strings.TrimSuffix(strings.Trim(typed, " \t\"'`"), "/")
	if numberRange.MatchString(name) {
		return false
	}
	var found, endings []gitops.Hunk
	for _, hunk := range hunks {
		if hunk.Path == name || strings.HasPrefix(hunk.Path, name+"/") {
			found = append(found, hunk)
		} else if strings.HasSuffix(hunk.Path, "/"+name) {
			endings = append(endings, hunk)
		}
	}
	if len(found) == 0 && len(endings) > 0 && endings[0].Path == endings[len(endings)-1].Path {
		found = endings
	}
	for _, hunk := range found {
		chosen[hunk.Number] = true
	}
	return len(found) > 0
}
