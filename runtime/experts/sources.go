package experts

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/runtime/turn"
	"amux/skills"
)

// sourceTrailer holds a SourceRecord, as JSON. sourceFormat is the newest layout that this amux reads, and the one it writes.
const sourceTrailer, sourceFormat = "Amux-Source", 1

// A SourceRecord says where a Profile or a Skill was last taken from. Unlike an Origin, it outlasts every edit.
type SourceRecord struct {
	Format int         `json:"format"`
	Unit   skills.Unit `json:"unit"`   // as the commit has it
	From   string      `json:"source"` // a source.Address, or a builtin expert
	Path   string      `json:"path,omitempty"`
	Name   skills.Name `json:"name"`           // that it has there
	Only   bool        `json:"only,omitempty"` // it was asked for by name, so no Skill comes with it
	// Differs holds the files that were not taken as the commit has them, by their paths in the Unit.
	Differs map[string]*takenFile `json:"differs,omitempty"`

	// BaseUnknown says that an earlier release took it, in a commit that also edited it.
	BaseUnknown bool `json:"-"`
	// PathUnknown says that an earlier release took it, and did not record whether that was with a Path.
	PathUnknown bool `json:"-"`

	revision gitops.Revision // of the commit
}

// Builtin returns the builtin expert that s names, if it names one.
func (s SourceRecord) Builtin() (skills.Ref, bool) { return Origin{Source: s.From}.Builtin() }

// Is reports whether s names that folder or repository, at whichever ref.
func (s SourceRecord) Is(other source.Address) bool {
	address, err := source.Parse(s.From)
	return err == nil && address.SameSource(other)
}

// Check refuses a SourceRecord that this amux cannot have written.
func (s SourceRecord) Check() error {
	if s.Format > sourceFormat {
		return refusal.New(refusal.InvalidRequest,
			"Its source is recorded in format %d, and this amux reads format %d. Install a newer amux.", s.Format, sourceFormat)
	}
	return nil
}

// Trailer records s in a commit that has the files committed, although the source had the files taken.
func (s SourceRecord) Trailer(taken, committed skills.Files) gitops.Trailer {
	s.Format, s.Differs = sourceFormat, differences(inside(s.Unit, taken), inside(s.Unit, committed))
	encoded, _ := json.Marshal(s) // it holds nothing but text and numbers
	var value strings.Builder
	for _, r := range string(encoded) {
		if unicode.IsGraphic(r) {
			value.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) { // a trailer would lose it
			fmt.Fprintf(&value, `\u%04x`, unit)
		}
	}
	return gitops.Trailer{Key: sourceTrailer, Value: value.String()}
}

// Sources says where the Units of a View came from. It is shared, and must not be changed.
type Sources struct {
	// Of holds the SourceRecord of each Unit that has one, under the name that the Unit has now.
	Of map[skills.Unit]SourceRecord
	// Gone holds those of the Units that have been removed or renamed.
	Gone []SourceRecord
}

// A sourceCache holds the Sources of one revision. Those of a later one are worked out from
// them, unless a pull has brought commits that may be older than the library's own.
type sourceCache struct {
	mu       sync.Mutex
	revision gitops.Revision
	records  map[skills.Unit]SourceRecord // both those in use and those that are gone
	sources  Sources
}

// Sources works out those of a View from its whole history, which includes what was pulled.
func (t *Origins) Sources(ctx context.Context, view *gitops.View) (Sources, error) {
	cache := &t.sources
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.revision == view.Revision {
		return cache.sources, nil
	}
	ancestors, continues, err := t.library.Ancestry(ctx, cache.revision, view.Revision)
	if err != nil {
		return Sources{}, err
	} else if !continues {
		cache.records = map[skills.Unit]SourceRecord{}
	}
	for _, commit := range ancestors {
		followNames(cache.records, commit)
		recorded := RecordedSources(commit.Commit)
		if commit.Trailer(sourceTrailer) == "" {
			recorded = earlierSources(commit)
		}
		for _, s := range recorded {
			cache.records[s.Unit] = s
		}
	}
	sources := Sources{Of: maps.Clone(cache.records)}
	for unit, s := range sources.Of {
		profile, _ := unit.Profile()
		skill, _ := unit.Skill()
		_, isProfile := view.Pack.Profile(profile)
		if _, isSkill := view.Pack.Skill(skill); !isProfile && !isSkill {
			sources.Gone = append(sources.Gone, s)
			delete(sources.Of, unit)
		}
	}
	cache.revision, cache.sources = view.Revision, sources
	return sources, nil
}

// RecordedSources returns those in a commit's trailers. It ignores any that no amux can have written.
func RecordedSources(commit gitops.Commit) (sources []SourceRecord) {
	for _, trailer := range commit.Trailers {
		if trailer.Key != sourceTrailer {
			continue
		}
		s := SourceRecord{revision: commit.Revision}
		if err := json.Unmarshal([]byte(trailer.Value), &s); s.Format > sourceFormat {
			sources = append(sources, SourceRecord{Format: s.Format, Unit: s.Unit})
		} else if err == nil && s.Format == sourceFormat && isSource(s.From) {
			sources = append(sources, s)
		}
	}
	return sources
}

// isSource reports whether text is a builtin expert or an address as amux stores one, and so has no credential.
func isSource(text string) bool {
	_, builtin := Origin{Source: text}.Builtin()
	address, err := source.Parse(text)
	return builtin || err == nil && address.String() == text
}

// mainFileOf returns the Unit that cannot exist without this file, or "".
func mainFileOf(file string) skills.Unit {
	unit, _ := skills.UnitOf(file)
	if _, isSkill := unit.Skill(); isSkill && file == string(unit)+"/SKILL.md" || !isSkill && file == string(unit)+"/profile.yaml" {
		return unit
	}
	return ""
}

// followNames moves a SourceRecord with a Unit that the commit renames, and leaves none to a newcomer with a used name.
// A Unit that is removed keeps its SourceRecord, in case it is restored.
func followNames(s map[skills.Unit]SourceRecord, commit gitops.Ancestor) {
	added, removed := map[skills.Unit]bool{}, map[skills.Unit]bool{}
	for _, file := range commit.Files {
		if file.From != file.To {
			added[mainFileOf(file.To)], removed[mainFileOf(file.From)] = true, true
		}
	}
	delete(added, "")
	delete(removed, "")
	moved := map[skills.Unit]SourceRecord{}
	move := func(from, to skills.Unit) {
		if was, ok := s[from]; ok && removed[from] && added[to] {
			moved[to] = was
		}
	}
	for _, file := range commit.Files {
		if path.Base(file.To) != "profile.yaml" { // any two of those look alike
			from, _ := skills.UnitOf(file.From)
			to, _ := skills.UnitOf(file.To)
			move(from, to)
		}
	}
	if from, to := commit.Experts(gitops.RenamedFromTrailer), commit.Experts(gitops.ExpertTrailer); len(from) == 1 && len(to) == 1 {
		move(skills.ProfileUnit(from[0]), skills.ProfileUnit(to[0]))
	}
	if commit.Trailer(gitops.OperationTrailer) != string(turn.Revert) {
		for unit := range added {
			delete(s, unit)
		}
	}
	maps.Copy(s, moved)
}

// The subjects of earlier releases, which recorded a source nowhere else unless an expert followed it.
var (
	importSubject = regexp.MustCompile(`^Import \d.*? from (.+)$`)
	forkSubject   = regexp.MustCompile(`^local/\S+: fork (builtin/\S+)$`)
	followSubject = regexp.MustCompile(`^local/\S+: (?:follow|update from|repoint to) (.+)$`)
)

// earlierSources returns what a commit of an earlier release took.
func earlierSources(commit gitops.Ancestor) (sources []SourceRecord) {
	imported, forked := importSubject.FindStringSubmatch(commit.Subject), forkSubject.FindStringSubmatch(commit.Subject)
	match := slices.Concat(imported, forked, followSubject.FindStringSubmatch(commit.Subject))
	if len(match) == 0 || commit.Trailer(gitops.OperationTrailer) == "" || !isSource(match[1]) {
		return nil
	}
	origins := map[skills.Name]Origin{}
	applyTrailers(origins, commit.Commit)
	maps.DeleteFunc(origins, func(_ skills.Name, o Origin) bool { return o.Source != match[1] })
	common := SourceRecord{Format: sourceFormat, From: match[1], PathUnknown: len(origins) == 0, revision: commit.Revision}
	common.BaseUnknown = forked != nil && len(origins) == 0 // only an untouched fork got an origin
	builtin, isBuiltin := common.Builtin()

	units, named := map[skills.Unit]bool{}, commit.Experts(gitops.ExpertTrailer)
	for _, file := range commit.Files {
		unit, _ := skills.UnitOf(file.To)
		units[unit] = true
	}
	for _, name := range named {
		if o, ok := origins[name]; ok {
			common.Path = o.Path
			units[skills.ProfileUnit(name)] = isBuiltin || o.Subagent != ""
		}
	}
	for unit, taken := range units {
		s := common
		skill, isSkill := unit.Skill()
		profile, isProfile := unit.Profile()
		switch s.Unit = unit; {
		case !taken || !isSkill && !isProfile:
			continue
		case isSkill && isBuiltin && len(named) > 0:
			s.Name = skills.Name(strings.TrimPrefix(string(skill), string(named[0])+"-"))
		case isSkill:
			s.Name = skill
		case isBuiltin:
			s.Name = builtin.Name
		case origins[profile].Subagent != "":
			s.Name = origins[profile].Subagent
		default:
			s.Name = profile
		}
		sources = append(sources, s)
	}
	return sources
}
