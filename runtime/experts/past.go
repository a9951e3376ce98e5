package experts

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A timeline reads an Item at any revision, as far as the caller may see it.
type timeline interface {
	// commits returns those that touched the Item, oldest first.
	commits(ctx context.Context) ([]gitops.Commit, error)
	// versions returns what the caller may know of those commits, newest first.
	versions(ctx context.Context) ([]Version, error)
	resolve(ctx context.Context, which string) (gitops.Revision, error)
	before(revision gitops.Revision) gitops.Revision
	// parts returns what to compare of two revisions. Where the Item did not exist, that is nothing.
	parts(ctx context.Context, from, to gitops.Revision) (_, _ gitops.Part, _ error)
}

func (c *Catalog) timelineOf(ctx context.Context, caller turn.Caller, item Item) (timeline, error) {
	if item.Skill != "" {
		return c.skillPastOf(ctx, caller, item)
	}
	return c.pastOf(ctx, caller, item.Expert)
}

// A past is the timeline of a local expert that the caller may see, perhaps a retired one.
type past struct {
	historian

	ref skills.Ref
	id  gitops.Identity
}

func (c *Catalog) pastOf(ctx context.Context, caller turn.Caller, expert skills.Ref) (past, error) {
	if expert.Namespace != skills.Local {
		return past{}, refusal.New(refusal.InvalidRequest, "Only local experts and Skills have a history, and %s is not one.", expert)
	}
	p := past{historian: historian{library: c.Library, caller: caller}, ref: expert}
	now, err := p.library.Current(ctx, skills.Local)
	if err != nil {
		return p, err
	}
	if p.lineage, err = p.library.Lineage(ctx, now); err != nil {
		return p, err
	}
	if p.id = p.lineage.Named(expert.Name); p.id.Last() == "" {
		_, err := now.Snapshot(expert)
		return p, err
	}
	if _, err := p.at(ctx, p.id.Last()); err != nil {
		return p, err
	}
	if p.id.Name() != expert.Name {
		return p, refusal.New(refusal.NotFound, "%s has been renamed. Ask for %s.", expert, p.id.Name().Local())
	}
	return p, nil
}

// Gone returns the refusal that tells an owner what became of a local expert that was renamed or retired.
// It is nil if the name is in use or never was, or if the caller may not see the expert.
func (c *Catalog) Gone(ctx context.Context, caller turn.Caller, expert skills.Ref) error {
	if !caller.IsOwner() {
		return nil
	}
	switch p, err := c.pastOf(ctx, caller, expert); {
	case p.id.Last() == "":
	case refusal.Is(err, refusal.NotFound):
		return err
	case err == nil && p.id.Retired():
		return refuseRetired(p.id)
	}
	return nil
}

// A Former is an expert as it was at one revision.
type Former struct {
	// View may fail the Contract, since the revision may have been made by hand.
	View *gitops.View
	// Profile has the name that the expert had then.
	Profile skills.Profile

	labels View
}

// at returns the expert at a revision, if the caller may see it as it was then.
// The commit that removed the expert stands for the expert as it was removed.
func (p past) at(ctx context.Context, revision gitops.Revision) (Former, error) {
	name, existed := p.id.NameAt(revision)
	if !existed && p.endsAt(revision) {
		revision = p.lineage.Before(revision)
		name, existed = p.id.NameAt(revision)
	}
	if !existed {
		return Former{}, didNotExist(Item{Expert: p.ref}, revision)
	}
	view, err := p.viewOf(ctx, skills.ProfileUnit(name), revision)
	if err != nil {
		return Former{}, err
	}
	profile, _ := view.Pack.Profile(name)
	profile.Name = name // even if nothing else of it can be made out
	return Former{view.View, profile, view}, p.caller.MaySee(view.Labels(profile.Units()...))
}

func didNotExist(item Item, revision gitops.Revision) error {
	return refusal.New(refusal.NotFound,
		"%s did not exist at revision %s. Send /history %[1]s, and choose from it.", item, revision.Short())
}

func (p past) before(revision gitops.Revision) gitops.Revision { return p.lineage.Before(revision) }

func (p past) endsAt(revision gitops.Revision) bool {
	return slices.ContainsFunc(p.id.Spans, func(s gitops.Span) bool { return s.End != nil && s.End.Revision == revision })
}

// shortestID is the fewest digits of a commit's id. Anything shorter is read as a number.
const shortestID = 7

// NamesRevision reports whether a word has the form of a number from a History, or of a commit's id.
func NamesRevision(word string) bool {
	_, err := strconv.Atoi(strings.TrimPrefix(word, "#"))
	return err == nil || len(word) >= shortestID && strings.Trim(word, "0123456789abcdefABCDEF") == ""
}

func (p past) resolve(ctx context.Context, which string) (gitops.Revision, error) {
	return resolveRevision(ctx, p, p.lineage, Item{Expert: p.ref}, which)
}

// resolveRevision returns the revision that which names: a number from the Item's History, or the id of a
// commit of main. If which is empty, it is the newest of the History.
func resolveRevision(
	ctx context.Context, p timeline, lineage *gitops.Lineage, item Item, which string,
) (gitops.Revision, error) {
	if len(which) >= shortestID {
		if revision, err := gitops.ResolveAmong(which, lineage.Commits()); err == nil { // the refusal below says more
			return revision, nil
		}
	}
	commits, err := p.commits(ctx)
	if err != nil {
		return "", err
	}
	n, err := strconv.Atoi(strings.TrimPrefix(which, "#"))
	if which == "" {
		n, err = len(commits), nil
	}
	if err != nil || n < 1 || n > len(commits) || len(which) >= shortestID {
		return "", refusal.New(refusal.NotFound,
			"%s has no revision %q. Give a number from 1 to %d, or an id; /history %[1]s lists them.", item, which, len(commits))
	}
	return commits[n-1].Revision, nil
}

func (p past) commits(ctx context.Context) ([]gitops.Commit, error) {
	return p.library.ExpertHistory(ctx, p.id)
}

// Former returns a local expert as it was. which is a number from its History, or the id of a commit of main.
func (c *Catalog) Former(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) (Former, error) {
	then, err := c.formerExcerpt(ctx, caller, expert, which)
	if err == nil && caller.SeesAll() {
		then.View, err = c.Library.Unchecked(ctx, then.View.Revision)
	}
	return then, err
}

// formerExcerpt is Former, with a View whose Pack may lack everything else.
func (c *Catalog) formerExcerpt(ctx context.Context, caller turn.Caller, expert skills.Ref, which string) (Former, error) {
	p, err := c.pastOf(ctx, caller, expert)
	if err != nil {
		return Former{}, err
	}
	revision, err := p.resolve(ctx, which)
	if err != nil {
		return Former{}, err
	}
	return p.at(ctx, revision)
}
