package experts

import (
	"context"
	"slices"
	"time"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// A History is some of the revisions that touched an Item, which for an expert includes its Skills, newest first.
type History struct {
	Of       Item
	Versions []Version
	Total    int // the number of the newest, which is the Item as it is now
	// MayRestore says that the caller may go back to one of them.
	MayRestore bool
}

// A Version is one entry of a History. The oldest is number 1.
type Version struct {
	Number     int             `json:"number"`
	Revision   gitops.Revision `json:"revision"`
	Time       time.Time       `json:"time"`
	Operation  turn.Operation  `json:"operation"`
	Subject    string          `json:"subject"`
	Reason     string          `json:"reason,omitempty"`
	ApprovedBy string          `json:"approved_by"`
	Evaluation turn.Verdict    `json:"evaluation,omitempty"`
}

// ReadAhead reads all of the library's history once, so that a later History, or a list of Sources, reads only
// the commits that are new. It is for a process that stays. Those calls wait for it while it runs.
func (c *Catalog) ReadAhead(ctx context.Context) error {
	if err := c.Library.IndexHistory(ctx); err != nil {
		return err
	}
	now, err := c.Library.Current(ctx, skills.Local)
	if err == nil {
		_, err = c.Origins.Sources(ctx, now)
	}
	return err
}

// History returns the whole History of a Skill, or of a local expert under all the names that it has had.
// One that was removed has one too.
func (c *Catalog) History(ctx context.Context, caller turn.Caller, item Item) (History, error) {
	p, err := c.timelineOf(ctx, caller, item)
	if err != nil {
		return History{}, err
	}
	versions, err := p.versions(ctx)
	return History{Of: item, Versions: versions, Total: len(versions), MayRestore: caller.IsOwner() && item.Skill == ""}, err
}

// versions gives anyone but an owner reasons and approvers only for an expert that they may use. A commit that was
// made for another expert, and reaches this one through a Skill, has that other's reasons.
func (p past) versions(ctx context.Context) (_ []Version, err error) {
	commits, err := p.commits(ctx)
	if err != nil {
		return nil, err
	}
	offered := false
	if !p.id.Retired() {
		if offered, err = Offered(ctx, p.library, p.caller, p.ref); err != nil {
			return nil, err
		}
	}
	return p.tell(ctx, commits, func(commit gitops.Commit) bool {
		name, _ := p.id.NameAt(commit.Revision)
		madeFor := commit.Experts(gitops.ExpertTrailer)
		return offered && (len(madeFor) == 0 || slices.Contains(madeFor, name))
	})
}

// A historian reads the history of the library for one caller.
type historian struct {
	library *gitops.Library
	caller  turn.Caller
	lineage *gitops.Lineage
}

// viewOf returns a revision in which to read one Unit, even one that fails the Contract. Any Profile of it may give
// that Unit a label, so it is read whole, except for a caller who sees every label.
func (h historian) viewOf(ctx context.Context, unit skills.Unit, revision gitops.Revision) (View, error) {
	if h.caller.SeesAll() {
		then, err := h.library.Excerpt(ctx, revision, unit)
		return View{View: then, Namespace: skills.Local}, err
	}
	now, err := ViewAt(ctx, h.library, skills.Local, "")
	if err != nil || revision == now.Revision {
		return now, err
	}
	then, err := h.library.Unchecked(ctx, revision)
	if err != nil {
		return View{}, err
	}
	return earlier(ctx, h.library, skills.Local, then, now.View)
}

// tell returns commits as the caller is told them, newest first. Nothing is told of one that was made for an expert
// which they may not see. Anyone but an owner gets the reasons and approvers only of those that are open to them.
func (h historian) tell(
	ctx context.Context, commits []gitops.Commit, open func(gitops.Commit) bool,
) (versions []Version, _ error) {
	now, err := ViewAt(ctx, h.library, skills.Local, "")
	if err != nil {
		return nil, err
	}
	for i, commit := range slices.Backward(commits) {
		version := versionOf(i+1, commit)
		switch err := h.maySeeExpertsOf(ctx, now, commit); {
		case refusal.Is(err, refusal.NotAuthorized):
			version = Version{Number: version.Number, Revision: version.Revision, Time: version.Time, Subject: madeElsewhere}
		case err != nil:
			return nil, err
		case !h.caller.IsOwner() && !open(commit):
			version = version.withoutReasons()
		}
		versions = append(versions, version)
	}
	return versions, nil
}

func (h historian) maySeeExpertsOf(ctx context.Context, now View, commit gitops.Commit) (err error) {
	for _, name := range commit.Experts(gitops.ExpertTrailer) {
		id := h.lineage.At(name, commit.Revision)
		if !id.Known() { // this commit retired it
			id = h.lineage.At(name, h.lineage.Before(commit.Revision))
		}
		if !id.Retired() {
			err = h.caller.MaySee(now.Labels(UnitsOf(now.View, id.Name())...))
		} else if id.Last() != "" {
			_, err = past{h, name.Local(), id}.at(ctx, id.Last())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// madeElsewhere stands in for a subject that the caller may not read.
const madeElsewhere = "a change made elsewhere"

// withoutReasons also drops a subject that amux did not write, which may be all the reason that a commit gives.
func (v Version) withoutReasons() Version {
	v.Reason, v.ApprovedBy = "", ""
	if v.Operation == "" || v.Operation == turn.Pull {
		v.Subject = madeElsewhere
	}
	return v
}

func versionOf(number int, commit gitops.Commit) Version {
	return Version{
		Number: number, Revision: commit.Revision, Time: commit.Time.UTC(), Subject: commit.Subject, Reason: commit.Body,
		Operation:  turn.Operation(commit.Trailer(gitops.OperationTrailer)),
		ApprovedBy: commit.Trailer(gitops.ApproverTrailer),
		Evaluation: turn.Verdict(commit.Trailer(EvaluationTrailer)),
	}
}

// EvaluationTrailer holds the verdict of a comparison of the tree that was committed.
const EvaluationTrailer = "Amux-Evaluation"

// A Difference is git's diff of an Item between two revisions, with its keys hidden.
type Difference struct {
	Of Item
	// From is empty if To is the library's first revision.
	From, To gitops.Revision
	Diff     string
}

// Diff returns to an owner what differs from one revision of an Item to another, each named as
// for Former. With only the first, it is what that revision changed; with neither, what the last did.
func (c *Catalog) Diff(ctx context.Context, caller turn.Caller, item Item, first, second string) (Difference, error) {
	if err := caller.Authorize(); err != nil {
		return Difference{}, err
	}
	p, err := c.timelineOf(ctx, caller, item)
	if err != nil {
		return Difference{}, err
	}
	d := Difference{Of: item}
	if d.To, err = p.resolve(ctx, first); err != nil {
		return d, err
	}
	if d.From = p.before(d.To); second != "" {
		d.From = d.To
		if d.To, err = p.resolve(ctx, second); err != nil {
			return d, err
		}
	}
	from, to, err := p.parts(ctx, d.From, d.To)
	if err != nil {
		return d, err
	}
	if d.Diff, err = c.Library.Differ().Parts(ctx, from, to); err != nil {
		return d, err
	}
	d.Diff, err = gitops.HideKeys(d.Diff, c.Keys, from.View, to.View)
	return d, err
}

func (p past) parts(ctx context.Context, from, to gitops.Revision) (_, _ gitops.Part, err error) {
	var sides [2]Former
	for i, revision := range []gitops.Revision{from, to} {
		// If it existed at neither, at says so.
		if _, existed := p.id.NameAt(revision); existed || i == 1 && sides[0].View == nil {
			if sides[i], err = p.at(ctx, revision); err != nil {
				return gitops.Part{}, gitops.Part{}, err
			}
		}
	}
	var parts [2]gitops.Part
	for i, side := range sides {
		if side.View == nil {
			continue
		}
		// A Skill that it takes up or drops is shown only as far as the Skill itself differs.
		both := skills.Profile{Name: side.Profile.Name, Skills: slices.Concat(sides[0].Profile.Skills, sides[1].Profile.Skills)}
		parts[i] = gitops.Part{View: side.View, Units: both.Units()}
		if err := p.caller.MaySee(side.labels.Labels(parts[i].Units...)); err != nil {
			return gitops.Part{}, gitops.Part{}, err
		}
	}
	return parts[0], parts[1], nil
}
