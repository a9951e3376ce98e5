package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/gitops/source"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
)

// An UpstreamStatus says how an expert or a Skill stands to the source that it came from.
type UpstreamStatus struct {
	Name   string `json:"name"` // local/NAME or skills/NAME
	Source string `json:"source"`
	// Behind and Edited say that the source, and the library, have changed it since it was last taken.
	Behind bool `json:"behind"`
	Edited bool `json:"edited"`
	// BaseUnknown says that history does not tell what was last taken. Then any difference counts as both.
	BaseUnknown bool   `json:"base_unknown,omitempty"`
	Error       string `json:"error,omitempty"` // why Behind is not known
}

// Upstream fetches every source, and lists what came from one and the caller may see, by name. It changes nothing.
// attended says that git may ask for a password at this process's terminal.
func (p *Pipeline) Upstream(ctx context.Context, caller turn.Caller, attended bool) ([]UpstreamStatus, error) {
	if err := caller.Authorize(); err != nil {
		return nil, err
	}
	view, err := p.Library.Current(ctx, skills.Local)
	if err != nil {
		return nil, err
	}
	sources, err := p.Origins.Sources(ctx, view)
	if err != nil {
		return nil, err
	}
	bySource, labelling := map[string][]experts.SourceRecord{}, view.Pack.Labelling()
	for unit, s := range sources.Of {
		if s.Unit = unit; caller.MaySee(labelsOf(labelling, view, unit)) == nil {
			bySource[s.From] = append(bySource[s.From], s)
		}
	}
	var fetching errgroup.Group
	if fetching.SetLimit(sourcesAtOnce); attended { // one password at a time
		fetching.SetLimit(1)
	}
	listed := make([][]UpstreamStatus, len(bySource))
	for i, taken := range slices.Collect(maps.Values(bySource)) {
		fetching.Go(func() error {
			listed[i] = p.importer().statuses(ctx, view, taken, attended)
			return context.Cause(ctx)
		})
	}
	if err := fetching.Wait(); err != nil {
		return nil, err
	}
	rows := append([]UpstreamStatus{}, slices.Concat(listed...)...)
	slices.SortFunc(rows, func(a, b UpstreamStatus) int { return strings.Compare(a.Name, b.Name) })
	return rows, nil
}

// So that a server which does not answer costs the list little, it has sourcePatience, and others are asked meanwhile.
const (
	sourcePatience = 15 * time.Second
	sourcesAtOnce  = 4
)

// statuses returns the rows of what was taken from one source, which it fetches once.
func (im importer) statuses(
	ctx context.Context, view *gitops.View, taken []experts.SourceRecord, attended bool,
) (rows []UpstreamStatus) {
	slices.SortFunc(taken, func(a, b experts.SourceRecord) int { return strings.Compare(a.Path, b.Path) })
	hide := im.deployment.Keys.Hider("")
	list := func(read source.Reader) error {
		rows = nil
		fetch := upstreamFetcher{importer: im, read: read}
		for _, s := range taken {
			t, err := im.track(view, s.Unit, s)
			if t.madeUp() {
				continue
			}
			var theirs interop.Version
			if err == nil {
				theirs, err = fetch.version(ctx, view, t)
			}
			if err == nil && theirs.Fault != nil {
				err = unusable(t, theirs)
			}
			row := t.status(theirs.Files)
			if err != nil {
				row.Behind, row.Error = false, hide(err.Error())
			}
			rows = append(rows, row)
		}
		return nil
	}
	from, err := source.Parse(taken[0].From)
	if _, builtin := taken[0].Builtin(); builtin {
		err = list(nil)
	} else if err == nil {
		err = source.Visit(ctx, im.library.Home(), source.Request{From: from, Attended: attended, Patience: sourcePatience}, list)
	}
	if err != nil && ctx.Err() == nil {
		_ = list(func(string, []skills.Name) (*interop.Collection, error) { return nil, err }) // it never fails
	}
	return rows
}

// labelsOf returns the labels of a Skill, or of an expert with its Skills.
func labelsOf(labelling skills.Labelling, view *gitops.View, unit skills.Unit) skills.Labels {
	if name, isProfile := unit.Profile(); isProfile {
		return labelling.Of(experts.UnitsOf(view, name)...)
	}
	return labelling[unit]
}

// MergeUpstream merges what its source has now into an expert's Profile, or into a Skill.
// No tool makes this change, so only a person's command ever fetches.
func MergeUpstream(item experts.Item, prefer gitops.Preference, attended bool) Writer {
	unit := item.Unit()
	var fetch *upstreamFetcher // so that running it again does not fetch again
	return func(ctx context.Context, base Base) (Edit, error) {
		p := base.pipeline
		t, err := base.tracked(ctx, item, unit)
		if err != nil {
			return Edit{}, err
		}
		if fetch == nil || fetch.from != t.From {
			fetch = &upstreamFetcher{importer: p.importer(), from: t.From}
		}
		fetch.read = func(inside string, only []skills.Name) (*interop.Collection, error) {
			from, err := source.Parse(t.From)
			if err != nil {
				return nil, err
			}
			return source.Fetch(ctx, p.Library.Home(), source.Request{From: from, Path: inside, Only: only, Attended: attended})
		}
		theirs, err := fetch.version(ctx, base.View, t)
		if err != nil {
			return Edit{}, err
		}
		if err := cmp.Or(base.Caller.MaySee(theirs.Labels), p.refuseKeysTaken(theirs.Files, t.mine)); err != nil {
			return Edit{}, err
		} else if theirs.Fault != nil {
			return Edit{}, unusable(t, theirs)
		}
		m := upstreamMerge{Base: base, prefer: prefer}
		if err := m.add(ctx, t, theirs); err != nil {
			return Edit{}, err
		} else if len(m.taken) == 0 {
			lines := []string{fmt.Sprintf("%s has all that %s has, so there is nothing to merge.", item, t.From)}
			for _, skip := range theirs.Skipped {
				lines = append(lines, fmt.Sprintf("Left out %s: %s.", skip.Path, skip.Reason))
			}
			return Edit{}, refusal.New(refusal.NoChange, "%s", strings.Join(lines, "\n"))
		}
		edit := Edit{
			Operation: turn.Upstream, Target: item.Expert, From: t.From, Subject: fmt.Sprintf("%s: merge %s", item, t.From),
			Change: gitops.Change{Base: base.Revision}, Warnings: leftOutWarnings(theirs.Skipped),
			rules: rules{describe: func(preview *turn.Preview) { preview.Merged = item.String() }},
		}
		// A Skill's change is its expert's, whose saved tests can then be raced on it.
		if users := base.Pack.Users(item.Skill); len(users) > 0 {
			edit.Target = users[0].Local()
		}
		return edit, m.finish(ctx, &edit)
	}
}

// tracked returns what a person has named, if the caller may see it and it came from a source.
func (b Base) tracked(ctx context.Context, item experts.Item, unit skills.Unit) (tracked, error) {
	if item.Skill == "" {
		if _, err := b.localProfile(item.Expert); err != nil {
			return tracked{}, err
		}
	} else if !exists(b.View, unit) {
		return tracked{}, refusal.New(refusal.NotFound, "There is no %s. Send /upstream to list what came from a source.", item)
	} else if err := b.Caller.MaySee(b.Pack.Labelling()[unit]); err != nil {
		return tracked{}, err
	}
	sources, err := b.pipeline.Origins.Sources(ctx, b.View)
	if err != nil {
		return tracked{}, err
	}
	if s, ok := sources.Of[unit]; ok {
		if t, err := b.pipeline.importer().track(b.View, unit, s); !t.madeUp() {
			return t, err
		}
	}
	return tracked{}, refusal.New(refusal.NotFound,
		"The library's history names no source for %s. Send /upstream to list what has one; each Skill is listed by itself.", item)
}

func unusable(t tracked, theirs interop.Version) error {
	return refusal.New(refusal.NotFound, "What %s has of %s cannot be taken, so nothing was changed. %s: %s.",
		t.From, t.name(), theirs.Fault.Path, theirs.Fault.Reason)
}

// A tracked is a Profile or a Skill of the library, with what was last taken of it.
type tracked struct {
	experts.SourceRecord // its Unit is the present one
	base, mine           skills.Files
}

func (im importer) track(view *gitops.View, unit skills.Unit, s experts.SourceRecord) (t tracked, err error) {
	t.SourceRecord = s
	t.Unit = unit
	if t.mine, err = skills.ReadUnits(view.FS, unit); err == nil {
		t.base, err = s.Base(im.library, unit)
	}
	return t, err
}

// madeUp reports whether t is the expert of an import's --as, which an earlier release did not tell from the source's own.
func (t tracked) madeUp() bool { return interop.IsOwnExpert(t.base) }

func (t tracked) name() string {
	if name, isProfile := t.Unit.Profile(); isProfile {
		return name.Local().String()
	}
	return string(t.Unit)
}

func (t tracked) status(theirs skills.Files) UpstreamStatus {
	row := UpstreamStatus{Name: t.name(), Source: t.From, BaseUnknown: t.BaseUnknown}
	if base := experts.WithKnownFiles(t.base, t.mine, theirs); t.BaseUnknown {
		row.Behind, row.Edited = !t.mine.Equal(theirs), !t.mine.Equal(theirs)
	} else if len(base) > 0 {
		row.Behind, row.Edited = !base.Equal(theirs), !base.Equal(t.mine)
	}
	return row
}
