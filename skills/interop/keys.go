package interop

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/keyscan"
)

// withoutUnsafeFiles returns the item without the files that are Git LFS pointers or would add a key to the library.
// Where the library has such a file, its version stays. If the item needs one of them, the result has a fault.
func (p *planner) withoutUnsafeFiles(it *item) *item {
	if it.fault != nil {
		return it
	}
	clean := *it
	if from := it.subagent; from != nil {
		// The rest of its front matter, such as a server's key, is not taken.
		if keys := p.into.Keys.Find(slices.Concat([]byte(from.description+"\n"), from.body)); len(keys) > 0 {
			written := p.into.Keys.Find(from.source)
			at := slices.IndexFunc(written, func(k keyscan.Key) bool { return k.Fingerprint == keys[0].Fingerprint })
			if at >= 0 {
				keys[0] = written[at]
			}
			clean.refuse(it.path, "%s", keyReason(fmt.Sprintf("line %d", keys[0].Line), keys[0]))
		}
		return &clean
	}
	clean.files = maps.Clone(it.files)
	var had skills.Files
	for _, name := range slices.Sorted(maps.Keys(it.files)) {
		reason := p.addsKey(name, it.files[name].Data)
		if isPointer(it.files[name].Data) {
			reason = onlyAPointer
		} else if reason == "" {
			continue
		}
		inside := strings.TrimPrefix(name, string(it.unit())+"/")
		skip := Skip{path.Join(it.path, inside), reason}
		if inside == skillFile ||
			it.profile != nil && (inside == profileFile || slices.Contains(it.profile.Instructions, inside)) {
			clean.fault = &skip
			break
		}
		clean.dropped = append(clean.dropped, skip)
		delete(clean.files, name)
		if had == nil {
			had, _ = skills.ReadUnits(p.into.FS, it.unit()) // there need not be one
		}
		if kept, ok := had[name]; ok {
			clean.files[name] = kept
		}
	}
	return &clean
}

// addsKey says why a file of the Pack may not have this content, or returns "".
func (p *planner) addsKey(name string, data []byte) string {
	inName, keys := p.into.Keys.Find([]byte(name)), p.into.Keys.Find(data)
	if len(inName)+len(keys) == 0 {
		return ""
	}
	had, err := fs.ReadFile(p.into.FS, name)
	if err != nil && len(inName) > 0 {
		return keyReason("its name", inName[0])
	}
	if keys = keyscan.Without(keys, p.into.Keys.Find(had)); len(keys) > 0 {
		return keyReason(fmt.Sprintf("line %d", keys[0].Line), keys[0])
	}
	return ""
}

func keyReason(place string, key keyscan.Key) string {
	reason := fmt.Sprintf("%s holds %s, which would stay in the library's history for ever; take it out of the source",
		place, key)
	if !key.Configured {
		reason += ", or if it is no secret, list its fingerprint in authoring.allow_secrets"
	}
	return reason
}

// hideKeys takes the keys out of what the Plan quotes from the Source.
func (p *planner) hideKeys() {
	hide := p.into.Keys.Hider("")
	for i, skip := range p.Skipped {
		p.Skipped[i] = Skip{hide(skip.Path), hide(skip.Reason)}
	}
	for i, w := range p.Warnings {
		p.Warnings[i].Path, p.Warnings[i].Message = hide(w.Path), hide(w.Message)
	}
}
