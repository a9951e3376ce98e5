package change

import (
	"context"
	"fmt"
	"slices"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/shorten"
	"amux/skills/suite"
)

// Pull fetches a branch, by default the remote's own, and asks the owner about its merge. If there is
// nothing to show or to commit, main just moves. There is a revision only if main has moved.
func (r *Remote) Pull(ctx context.Context, owner Asker, branch string, o RemoteOptions) (gitops.Revision, error) {
	caller := owner.Caller()
	if err := caller.Authorize(); err != nil {
		return "", err
	}
	p, err := r.propose(ctx, caller, branch, o)
	if err != nil {
		return "", err
	} else if onlyMoves(p) {
		return r.pipeline.Commit(ctx, caller, p, p.Record())
	}
	return owner.Ask(ctx, p)
}

// onlyMoves reports whether p changes no file and no origin, and makes no commit to push.
func onlyMoves(p *Proposal) bool {
	return p.Change.Merge.Kind == gitops.FastForward && len(p.Preview.Warnings) == 0
}

func (r *Remote) propose(ctx context.Context, caller turn.Caller, typed string, o RemoteOptions) (*Proposal, error) {
	target, err := r.target(o)
	if err != nil {
		return nil, err
	}
	branch := target.Branch
	if typed != "" {
		if branch, err = gitops.ParseBranch(typed); err != nil {
			return nil, err
		}
	}
	fetched, err := r.pipeline.Library.Peer(target).Fetch(ctx, branch)
	if err != nil {
		return nil, err
	}
	target.Branch = branch
	p, err := r.pipeline.ProposeNow(ctx, caller, merging(target, fetched, o.Prefer))
	return p, withRemedy(err, target)
}

// merging is the Writer for a fetched branch. Running it again does not fetch again.
func merging(from gitops.Remote, fetched *gitops.Incoming, prefer gitops.Preference) Writer {
	return func(ctx context.Context, base Base) (Edit, error) {
		// A conflict, a finding or an origin may name any expert.
		for _, labels := range base.Pack.Labelling() {
			if err := base.Caller.MaySee(labels); err != nil {
				return Edit{}, err
			}
		}
		merge, err := fetched.Merge(ctx, base.View,
			gitops.MergeOptions{Watched: experts.OriginTrailer, Prefer: prefer, MaySee: base.Caller.MaySee})
		if err != nil {
			return Edit{}, err
		}
		pulled := turn.Pulled{From: from.String(), Commits: len(merge.Commits), Authors: authors(merge.Commits)}
		p := pull{base.pipeline, merge}
		return Edit{
			Operation: turn.Pull, Subject: pullSubject(merge, from.Branch, pulled.Authors),
			Change: gitops.Change{Base: base.Revision, Merge: merge, MayBeEmpty: true},
			rules: rules{
				wholeLibrary: true, names: merge.Names,
				breaks: p.removalBreaks, addedKeys: p.keyWarnings, effects: p.effects, untested: untestedByPull,
				describe: func(preview *turn.Preview) { preview.Pulled = pulled },
			},
		}, nil
	}
}

func authors(commits []gitops.PulledCommit) (names []string) {
	for _, commit := range commits {
		names = append(names, commit.Author)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func pullSubject(merge *gitops.Merge, branch gitops.Branch, authors []string) string {
	if merge.Kind == gitops.Start { // history lists the commits themselves, and this stands for the last
		return merge.Commits[0].Subject
	}
	const named = 2
	return fmt.Sprintf("Pull %s, with commits by %s", branch, shorten.List(authors, named))
}

// withRemedy rewords the refusals whose usual next step is to mend a patch.
func withRemedy(err error, from gitops.Remote) error {
	switch {
	case refusal.Is(err, refusal.ContractViolation):
		refusal.From(err).Message = fmt.Sprintf("With %s merged in, the library would break the Contract, so nothing was changed. "+
			"Mend every finding in a clone, check it with `amux check`, push that, and pull again.", from)
	case refusal.Is(err, refusal.Incompatible):
		refusal.From(err).Message = fmt.Sprintf("Pulling %s would break what depends on the library, so nothing was changed. "+
			"Mend every reason, or first make the same change here, if need be with `amux admin rehearse REF PATCH`. "+
			"Then pull again.", from)
	}
	return err
}

// HowToRepeat tells an owner how to get a preview back once amux no longer holds its Writer.
func HowToRepeat(operation turn.Operation) string {
	if operation == turn.Pull {
		return "Send /pull again."
	}
	return "Make the change again."
}

// A pull holds the rules of one merge.
type pull struct {
	pipeline *Pipeline
	merge    *gitops.Merge
}

// removalBreaks lists what a pull would break by removing or renaming experts. No other edit
// can do that but a retirement or a rename, which knows its expert and checks it itself.
func (p pull) removalBreaks(result *gitops.Preview) (reasons []refusal.Reason) {
	var added []skills.Profile
	for _, unit := range result.Units {
		name, _ := unit.Profile()
		renamed := slices.ContainsFunc(p.merge.Names, func(c gitops.NameChange) bool { return c.From != "" && c.To == name })
		if after, ok := result.After.Pack.Profile(name); ok && !renamed &&
			(!exists(result.Before, unit) || frees(p.merge.Names, name)) {
			added = append(added, after)
		}
	}
	for _, change := range p.merge.Names {
		if !change.Frees() {
			continue
		}
		gone, _ := result.Before.Pack.Profile(change.From)
		reasons = append(reasons, p.pipeline.Deployment.Dependents(change.From.Local())...)
		keepsLabels := func(heir skills.Profile) bool { return skills.Labels(heir.Labels).Covers(gone.Labels) }
		heirs := added // git may not recognise an expert that was much changed too
		if heir, renamed := result.After.Pack.Profile(change.To); renamed {
			heirs = []skills.Profile{heir}
		}
		if len(heirs) > 0 && !slices.ContainsFunc(heirs, keepsLabels) {
			reasons = append(reasons, reason(refusal.Labels, gone.Name,
				"it is removed, and if one of the new experts is its new name, that lacks the label %s; "+
					"label it, or first /retire this one",
				skills.Labels(gone.Labels)))
		}
	}
	return reasons
}

// possibleSecret warns of a key that a pull brings.
const possibleSecret skills.WarningCode = "possible_secret"

// keyWarnings warns of the keys that a pull brings. They are on the server already, so a refusal would protect nothing.
func (p pull) keyWarnings(result *gitops.Preview) (warnings []skills.Warning, _ error) {
	added, err := result.After.AddedKeys(result.Before, p.pipeline.Deployment.Keys)
	for _, key := range slices.CompactFunc(added, func(a, b gitops.AddedKey) bool { return a.Path == b.Path }) {
		warnings = append(warnings, skills.Warning{Code: possibleSecret, Path: key.Path, Message: fmt.Sprintf(
			"%s holds %s, which is on the server already; revoke it, since history keeps it for ever", placeOf(key), key.Key)})
	}
	return warnings, err
}

// effects takes the origins from the pulled commits.
func (p pull) effects(ctx context.Context, result *gitops.Preview) (experts.Effects, error) {
	// Another home's pull only repeats the trailers of earlier commits, which may be outdated here.
	commits := slices.DeleteFunc(slices.Clone(p.merge.Commits), func(c gitops.PulledCommit) bool {
		return c.Trailer(gitops.OperationTrailer) == string(turn.Pull)
	})
	origins, err := p.pipeline.Origins.Adopt(ctx, commits, result)
	if err != nil {
		return origins, err
	}
	sources, err := p.pipeline.pulledSources(ctx, commits, result.Before)
	return origins.With(experts.Effects{Warnings: append(sources, p.passedNames()...)}), err
}

// passedNames warns of each name that a pull passes from one expert to another, which a diff shows as an edit.
func (p pull) passedNames() (warnings []skills.Warning) {
	for _, change := range p.merge.Names {
		taken := slices.ContainsFunc(p.merge.Names, func(c gitops.NameChange) bool { return c.To == change.From })
		if !change.Frees() || !taken {
			continue
		}
		fate := "is retired"
		if change.To != "" {
			fate = "becomes " + change.To.Local().String()
		}
		warnings = append(warnings, skills.Warning{Code: experts.NameReused, Path: string(skills.ProfileUnit(change.From)),
			Message: fmt.Sprintf(
				"today's %s %s, and another expert takes the name, with none of its settings or history", change.From.Local(), fate)})
	}
	return warnings
}

// untestedByPull returns one warning that names the experts with saved tests which a pull changes.
// A library that starts from the remote has changed none.
func untestedByPull(result *gitops.Preview) []skills.Warning {
	if len(result.Before.Pack.Profiles()) == 0 {
		return nil
	}
	profiles := revised(result)
	for _, unit := range result.Units {
		if skill, ok := unit.Skill(); ok {
			for _, user := range result.After.Pack.Users(skill) {
				profile, _ := result.After.Pack.Profile(user)
				profiles = append(profiles, profile)
			}
		}
	}
	hasCases := map[skills.Unit]bool{} // so that a shared Skill is read once
	var names []string
	for _, profile := range profiles {
		for _, unit := range profile.Units() {
			if _, read := hasCases[unit]; !read {
				hasCases[unit] = len(suite.Ready(suite.Read(result.After.FS, unit).Cases)) > 0
			}
			if hasCases[unit] {
				names = append(names, profile.Name.Local().String())
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []skills.Warning{{Code: Untested, Message: fmt.Sprintf(
		"amux has not run the saved tests of %s on this change; once it is published, /test REF runs an expert's",
		some(slices.Compact(slices.Sorted(slices.Values(names)))))}}
}
