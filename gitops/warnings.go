package gitops

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/internal/git"
	"amux/gitops/internal/patch"
	"amux/skills"
	"amux/skills/bom"
)

// The warnings of a Preview, besides the Contract's. Each points out something that is easy to
// miss in a diff.
const (
	LargeDeletion       skills.WarningCode = "large_deletion"
	PermissionWidened   skills.WarningCode = "permission_widened"
	SharedSkill         skills.WarningCode = "shared_skill"
	ScriptChanged       skills.WarningCode = "script_changed"
	InvisibleCharacters skills.WarningCode = "invisible_characters"
	PatchRepaired       skills.WarningCode = "patch_repaired"
)

type warnings []skills.Warning

func (w *warnings) add(code skills.WarningCode, path, format string, args ...any) {
	*w = append(*w, skills.Warning{Code: code, Path: path, Message: fmt.Sprintf(format, args...)})
}

func warn(target skills.Name, p *Preview, o *outcome) ([]skills.Warning, error) {
	w := warnings{}
	w.ofPermissions(p)
	w.ofSharing(target, p)
	written := map[string][]patch.Line{}
	for _, change := range o.patched.Changes {
		written[change.Path] = change.Added
	}
	for _, delta := range o.fileDeltas() {
		before, err := o.content(delta.Old)
		if err != nil {
			return nil, err
		}
		after, err := o.content(delta.New)
		if err != nil {
			return nil, err
		}
		w.ofFile(delta, before, after)
		if lines, patched := written[delta.Path]; patched {
			w.ofText(delta.Path, addedTextOf(lines))
		} else if skills.IsText(after) && o.merge != nil {
			w.ofText(delta.Path, addedText{text: pulledText(before, after)})
		} else if skills.IsText(after) {
			w.ofText(delta.Path, addedText{text: string(after)})
		}
	}
	w.ofRepairs(o)
	return w, nil
}

func (w *warnings) ofRepairs(o *outcome) {
	for _, repair := range o.patched.Repairs {
		w.add(PatchRepaired, repair.Path, "%s", repair.Message)
	}
}

func (w *warnings) ofPermissions(p *Preview) {
	var names []skills.Name
	for _, unit := range p.Units {
		if name, ok := unit.Profile(); ok {
			names = append(names, name)
		}
	}
	if slices.Contains(p.Units, skills.ManifestUnit) { // its defaults reach every Profile
		names = nil
		for _, profile := range p.After.Pack.Profiles() {
			names = append(names, profile.Name)
		}
	}
	for _, name := range names {
		before, _ := p.Before.Pack.Profile(name) // a new expert is compared with read-only
		after, _ := p.After.Pack.Profile(name)
		file := string(skills.ProfileUnit(name)) + "/profile.yaml"
		w.ofAccess(p.After.Pack, before, after, file)
		if after.Permission > before.Permission {
			w.add(PermissionWidened, file, "local/%s would have %s permission, up from %s", name, after.Permission, before.Permission)
		}
		if gained := after.ToolsBeyond(before); len(gained) > 0 && len(before.Export.Tools)+len(after.Export.Tools) > 0 {
			w.add(PermissionWidened, file, "in Claude Code, local/%s would get %s", name, strings.Join(gained, ", "))
		}
		for _, ref := range after.Delegates {
			delegate, _ := p.After.Pack.Profile(ref.Name)
			if ref.Namespace == skills.Local && delegate.Permission > after.Permission && !slices.Contains(before.Delegates, ref) {
				w.add(PermissionWidened, file, "local/%s could run %s, which has %s permission", name, ref, delegate.Permission)
			}
		}
	}
}

func (w *warnings) ofSharing(target skills.Name, p *Preview) {
	const named = 10
	for _, unit := range p.Units {
		name, isSkill := unit.Skill()
		if _, existed := p.Before.Pack.Skill(name); !isSkill || !existed {
			continue
		}
		var others []string
		for _, user := range p.After.Pack.Users(name) {
			if user != target {
				others = append(others, "local/"+string(user))
			}
		}
		if len(others) > named {
			others = append(others[:named], fmt.Sprintf("and %d more", len(others)-named))
		}
		if len(others) > 0 {
			w.add(SharedSkill, string(unit), "this also changes %s, which use this Skill too", strings.Join(others, ", "))
		}
	}
}

var scriptSuffixes = []string{".bash", ".bat", ".cjs", ".js", ".mjs", ".pl", ".ps1", ".py", ".rb", ".sh", ".ts", ".zsh"}

func (w *warnings) ofFile(delta git.Delta, before, after []byte) {
	had, has := bytes.Count(before, []byte("\n")), bytes.Count(after, []byte("\n"))
	if lost := had - has; skills.IsText(before) && (lost >= 100 || lost >= 10 && lost > has) {
		w.add(LargeDeletion, delta.Path, "the file shrinks from %d lines to %d", had, has)
	}
	name := strings.ToLower(delta.Path)
	if delta.New.IsFile() && (delta.New.Mode == git.Executable || bytes.HasPrefix(after, []byte("#!")) ||
		slices.Contains(strings.Split(name, "/")[min(2, strings.Count(name, "/")):], "scripts") ||
		slices.Contains(scriptSuffixes, path.Ext(name))) {
		w.add(ScriptChanged, delta.Path, "an agent with a shell may run this file")
	}
}

// AccessWidened warns that an expert would gain scripts, a secret or an MCP server.
const AccessWidened skills.WarningCode = "access_widened"

// ofAccess warns of what an expert gains for itself, and through new delegates.
func (w *warnings) ofAccess(pack *skills.Pack, before, after skills.Profile, file string) {
	if gained := gainedAccess(before, after); len(gained) > 0 {
		w.add(AccessWidened, file, "local/%s would get %s", after.Name, strings.Join(gained, ", "))
	}
	for _, ref := range after.Delegates {
		if slices.Contains(before.Delegates, ref) {
			continue
		}
		// Delegation goes two levels deep, so a delegate's own delegates count too.
		for _, reached := range append([]skills.Ref{ref}, localProfile(pack, ref).Delegates...) {
			if has := gainedAccess(skills.Profile{}, localProfile(pack, reached)); len(has) > 0 {
				w.add(AccessWidened, file, "local/%s could run %s, which has %s", after.Name, reached, strings.Join(has, ", "))
			}
		}
	}
}

// localProfile returns the zero Profile for a builtin expert, which has no such access.
func localProfile(pack *skills.Pack, ref skills.Ref) (profile skills.Profile) {
	if ref.Namespace == skills.Local {
		profile, _ = pack.Profile(ref.Name)
	}
	return profile
}

// gainedAccess names what after has and before lacks.
func gainedAccess(before, after skills.Profile) (gained []string) {
	if after.Scripts > before.Scripts {
		gained = append(gained, "scripts: "+after.Scripts.String())
	}
	for _, secret := range after.Secrets {
		if !slices.Contains(before.Secrets, secret) {
			gained = append(gained, "the secret "+secret)
		}
	}
	for _, server := range after.MCPServers {
		if !slices.Contains(before.MCPServers, server) {
			gained = append(gained, "the MCP server "+server)
		}
	}
	return gained
}

// An addedText is the text that a change writes into one file.
type addedText struct {
	text string
	// numbers holds each line's number in the file. It is nil if text is the whole file.
	numbers []int
}

func addedTextOf(lines []patch.Line) (p addedText) {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
		p.numbers = append(p.numbers, line.Number)
	}
	p.text = text.String()
	return p
}

// line returns the number, in the file, of the line that follows prefix.
func (p addedText) line(prefix string) int {
	index := strings.Count(prefix, "\n")
	if p.numbers == nil {
		return index + 1
	}
	return p.numbers[index]
}

func (w *warnings) ofText(path string, p addedText) {
	text := strings.ReplaceAll(p.text, "\r\n", "\n")
	if p.numbers == nil || p.numbers[0] == 1 {
		text = bom.Trim(text)
	}
	if at := indexInvisible(text); at >= 0 {
		r, _ := utf8.DecodeRuneInString(text[at:])
		w.add(InvisibleCharacters, path, "line %d holds %U, which a diff does not show", p.line(text[:at]), r)
	}
}

// indexInvisible returns the index of the first invisible character, or -1. Joiners and
// variation selectors inside an emoji do not count.
func indexInvisible(text string) int {
	inEmoji := false
	for at, r := range text {
		switch {
		case r >= ' ' && r <= '~' || r == '\n' || r == '\t':
			inEmoji = false
		case inEmoji && (r == '\u200d' || r == '\ufe0f'):
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point),
			unicode.Is(unicode.Variation_Selector, r) && r != '\ufe0f':
			return at
		default:
			inEmoji = unicode.In(r, unicode.So, unicode.Sk)
		}
	}
	return -1
}
