package patch

import (
	"strconv"
	"strings"
	"time"
)

const devNull = "/dev/null"

// name fills in the paths of p. Every line that names the file must agree,
// because git would believe one of them and say nothing.
func (h header) name(p *part) error {
	var from, to string
	if h.has(oldName) {
		from, to = pathOf(withoutTime(h.fields[oldName])), pathOf(withoutTime(h.fields[newName]))
		if from == devNull {
			p.creates, from = true, to
		}
		if to == devNull {
			p.deletes, to = true, from
		}
		if before, after := isEpoch(h.fields[oldName]), isEpoch(h.fields[newName]); before != after {
			p.creates, p.deletes = p.creates || before, p.deletes || after
		}
	}
	renames := h.has(renameFrom) || h.has(renameTo)
	switch {
	case renames:
		p.from, p.to = pathOf(h.fields[renameFrom]), pathOf(h.fields[renameTo])
	case h.has(oldName):
		p.from, p.to = from, to
	default:
		p.from = solePath(h.fields[gitNames])
		p.to = p.from
	}
	if p.from == "" || p.to == "" || p.to == devNull {
		return badPatch("The header at patch line %d does not say which file it is for.\n%s", h.line, format)
	}

	agree := renames || p.from == p.to
	agree = agree && (!h.has(oldName) || from == p.from && to == p.to)
	agree = agree && (!h.has(gitNames) || namesBoth(h.fields[gitNames], p))
	if !agree {
		var lines strings.Builder
		for _, key := range []field{gitNames, renameFrom, renameTo, oldName, newName} {
			if h.has(key) {
				lines.WriteString(string(key) + " " + clipTo(h.fields[key], shortLine) + "\n")
			}
		}
		return p.refuse("the header names different files:\n%sUse one path throughout. To rename, put \"rename from OLD\" and \"rename to NEW\" under \"diff --git a/OLD b/NEW\".", &lines)
	}
	p.fixes.addIf(!h.has(gitNames), fixNoGitLine)
	p.fixes.addIf(h.has(gitNames) && !hasSide(strings.TrimPrefix(h.fields[gitNames], `"`)), fixHeader)
	for _, key := range []field{oldName, newName} {
		name := unquote(withoutTime(h.fields[key]))
		p.fixes.addIf(name != "" && name != devNull && name == pathOf(name), fixHeader)
	}
	return nil
}

// withoutTime drops what follows the name on a "---" or "+++" line.
func withoutTime(name string) string {
	if name, _, ok := strings.Cut(name, "\t"); ok {
		return name
	}
	return trimEnd(name)
}

// isEpoch reports whether a "---" or "+++" line has the time that diff -N
// gives to a file that is not there.
func isEpoch(name string) bool {
	_, stamp, _ := strings.Cut(name, "\t")
	when, err := time.Parse(time.DateTime+" -0700", stamp)
	return err == nil && when.Unix() == 0
}

// unquote undoes git's C quoting, which is a subset of Go's.
func unquote(name string) string {
	if strings.HasPrefix(name, `"`) {
		if plain, err := strconv.Unquote(name); err == nil {
			return plain
		}
	}
	return name
}

// hasSide reports whether name starts with a/ or b/, or with a prefix that git writes under
// diff.mnemonicPrefix. No path in a Pack starts that way.
func hasSide(name string) bool {
	return len(name) >= 2 && name[1] == '/' && strings.ContainsAny(name[:1], "abciow12")
}

// pathOf returns the path that a header's name stands for.
func pathOf(name string) string {
	name = unquote(name)
	if hasSide(name) {
		name = name[2:]
	}
	if name == devNull[1:] {
		return devNull
	}
	return name
}

// solePath returns the path of a "diff --git" line that names one file twice.
func solePath(names string) string {
	if half := len(names) / 2; half > 0 && names[half] == ' ' {
		return pathOf(names[:half])
	}
	return ""
}

// namesBoth reports whether a "diff --git" line names the paths of p. Names
// may hold spaces, so it tries each length that the first could have.
func namesBoth(names string, p *part) bool {
	quoted, _ := strconv.QuotedPrefix(names)
	for _, n := range []int{len(quoted), len(p.from), len("a/") + len(p.from), len(devNull), len("a" + devNull)} {
		if n >= len(names) || names[n] != ' ' {
			continue
		}
		from, to := pathOf(names[:n]), pathOf(names[n+1:])
		if (from == p.from || from == devNull && p.creates) && (to == p.to || trimEnd(to) == p.to || to == devNull && p.deletes) {
			return true
		}
	}
	return false
}

// lookLikeNames reports whether the text after "---" and after "+++" could be the two file
// names of a header.
func lookLikeNames(before, after string) bool {
	before, after = unquote(withoutTime(before)), unquote(withoutTime(after))
	from, to := pathOf(before), pathOf(after)
	return from == devNull || to == devNull || from != before && to != after ||
		from == to && strings.ContainsAny(before, "./")
}
