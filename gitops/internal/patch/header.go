package patch

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"amux/gitops/refusal"
)

// A part is what a patch says about one file under one header.
type part struct {
	line             int    // of the patch, where the header starts
	from, to         string // they differ only in a rename
	creates, deletes bool
	mode             string // "" keeps the file's
	hunks            []hunk
	fixes            fixes
	// mayBeContent marks a header of just "---" and "+++" that follows a hunk,
	// and so could be that hunk's last two lines.
	mayBeContent bool
}

func (p *part) refuse(message string, args ...any) error {
	return badPatch("%s (patch line %d): %s", clip(p.to), p.line, fmt.Sprintf(message, args...))
}

const (
	gitPrefix      = "diff --git "
	regularMode    = "100644"
	executableMode = "100755"
)

// A field is a kind of header line, named by how the line starts.
type field string

const (
	gitNames    field = "diff --git"
	oldMode     field = "old mode"
	newMode     field = "new mode"
	createdMode field = "new file mode"
	deletedMode field = "deleted file mode"
	renameFrom  field = "rename from"
	renameTo    field = "rename to"
	copyFrom    field = "copy from"
	copyTo      field = "copy to"
	similarity  field = "similarity index"
	blobs       field = "index"
	oldName     field = "---"
	newName     field = "+++"
)

var (
	fieldLine = regexp.MustCompile(`^(?:(diff --git|(?:rename|copy) (?:from|to)) |((?:old|new|new file|deleted file) mode|(?:dis)?similarity index) \d|(index) \w+\.\.)`)
	// emptyBlobs matches the index line of an empty file, in SHA-1 or SHA-256.
	emptyBlobs = regexp.MustCompile(`^(0+|e69d\w*|473a\w*)\.\.(0+|e69d\w*|473a\w*)( |$)`)
)

// headerField splits any header line but "---" and "+++". For other lines the
// field is empty.
func headerField(line string) (field, string) {
	if line == "" || isPrefixed(line) {
		return "", ""
	}
	m := fieldLine.FindStringSubmatch(line)
	if m == nil {
		return "", ""
	}
	key := cmp.Or(m[1:]...)
	return field(key), strings.TrimSuffix(line[len(key)+1:], "\r")
}

// A header is the lines above a file's hunks, as written.
type header struct {
	line   int
	fields map[field]string
}

func (h header) has(key field) bool {
	_, ok := h.fields[key]
	return ok
}

func (h header) fromGit() bool { return h.has(gitNames) && h.has(blobs) }

// header takes the lines of one header.
func (s *splitter) header() (header, error) {
	h := header{line: s.next + 1, fields: map[field]string{}}
	if line := s.lines[s.next]; strings.HasPrefix(line, "diff -") && !strings.HasPrefix(line, gitPrefix) {
		s.next++ // the command line that diff -r prints
	}
	for ; ; s.next++ {
		key, value := headerField(s.line(s.next))
		if key == "" || h.has(key) || key == gitNames && len(h.fields) > 0 {
			break
		}
		h.fields[key] = value
	}
	if s.atNames(s.next) {
		h.fields[oldName] = strings.TrimSuffix(s.lines[s.next][4:], "\r")
		h.fields[newName] = strings.TrimSuffix(s.lines[s.next+1][4:], "\r")
		s.next += 2
	}
	if h.has(copyFrom) || h.has(copyTo) {
		return h, badPatch("The header at patch line %d copies a file, which would hide its content from the diff. "+
			"Add it as a new file, with all its lines.", h.line)
	}
	return h, nil
}

// resolve checks that the lines of the header agree, and says what they mean.
func (h header) resolve() (part, error) {
	p := part{line: h.line, creates: h.has(createdMode), deletes: h.has(deletedMode)}
	if err := h.name(&p); err != nil {
		return p, err
	}
	if p.creates && p.deletes || (p.creates || p.deletes) && p.from != p.to {
		return p, p.refuse("the header says more than one of create, delete and rename. Give each its own header.")
	}
	_, indexMode, _ := strings.Cut(h.fields[blobs], " ")
	for _, mode := range []string{indexMode, h.fields[oldMode], h.fields[deletedMode], h.fields[newMode], h.fields[createdMode]} {
		switch trimEnd(mode) {
		case "", regularMode, executableMode:
		case "120000", "160000":
			return p, refuse(refusal.ForbiddenPath,
				"%s: mode %s is a symbolic link or a submodule. Only regular files are allowed.", clip(p.to), trimEnd(mode))
		default:
			return p, p.refuse("mode %s is not a regular file's. Use %s, or %s for an executable.",
				clip(mode), regularMode, executableMode)
		}
	}
	p.mode = trimEnd(cmp.Or(h.fields[createdMode], h.fields[newMode]))
	return p, nil
}

// promisesHunks reports whether the header is incomplete without a hunk.
func (h header) promisesHunks(p part) bool {
	switch {
	case p.deletes:
		return false // Apply checks this against the file
	case h.has(oldName), h.has(blobs) && !emptyBlobs.MatchString(h.fields[blobs]):
		return true
	case p.from != p.to:
		return h.has(similarity) && trimEnd(h.fields[similarity]) != "100%"
	}
	return p.mode == ""
}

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
		return p.refuse("the header names different files:\n%sUse one path throughout. "+
			"To rename, put \"rename from OLD\" and \"rename to NEW\" under \"diff --git a/OLD b/NEW\".", &lines)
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
