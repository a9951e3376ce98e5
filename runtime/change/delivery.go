package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// AlreadyDelivered warns that a label comes too late for what teammates have been given.
const AlreadyDelivered skills.WarningCode = "already_delivered"

// deliveryWarnings names what an edit labels after it has been on the plugin branch, under whichever name.
func (r *Remote) deliveryWarnings(ctx context.Context, edit Edit, result *gitops.Preview) (warnings []skills.Warning, _ error) {
	if r == nil || r.config.PluginBranch == "" {
		return nil, nil
	}
	before, labelled := result.Before.Pack.Labelling(), map[skills.Unit]skills.Unit{} // by the Unit that each was
	for unit := range result.After.Pack.Labelling() {
		was := unit
		if name, isProfile := unit.Profile(); isProfile && edit.Source.IsZero() {
			was = skills.ProfileUnit(edit.startsAs(name))
		}
		if len(before[was]) == 0 {
			labelled[was] = unit
		}
	}
	if len(labelled) == 0 {
		return nil, nil
	}
	target, err := r.target(RemoteOptions{})
	if err != nil {
		return nil, err
	}
	message := fmt.Sprintf("it has been delivered on the branch %s; that branch's history keeps it, as do teammates' machines",
		target.Plugin.Branch)
	if !target.Confidential {
		message += "; and it is not even taken off there, since without remote.confidential a label stops every push"
	}
	delivered, err := r.pipeline.Library.Peer(target).Delivered(ctx, result.Before, slices.Sorted(maps.Keys(labelled)))
	for _, was := range delivered {
		warnings = append(warnings, skills.Warning{Code: AlreadyDelivered, Path: string(labelled[was]), Message: message})
	}
	return warnings, err
}

// A publication is a commit whose chat must be told if the next push fails.
type publication struct {
	revision gitops.Revision
	caller   turn.Caller
}

// published has Run push a commit, and tell the caller's chat if it cannot.
func (r *Remote) published(caller turn.Caller, revision gitops.Revision) {
	if r == nil || !r.Configured() {
		return
	}
	r.mu.Lock()
	r.untold = append(r.untold, publication{revision, caller})
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// tell posts why a push failed, once in each chat that had published. It does not wait.
func (r *Remote) tell(publications []publication, failure error) {
	told := map[string]bool{}
	for _, p := range slices.Backward(publications) {
		if p.caller.Outlet == nil || told[p.caller.Conversation.Key] {
			continue
		}
		told[p.caller.Conversation.Key] = true
		context.AfterFunc(p.caller.Life, func() { // not in the middle of an answer
			notice := turn.NotPushed{Revision: p.revision, Err: failure}
			if _, err := p.caller.Outlet.Post(context.WithoutCancel(p.caller.Life), notice); err != nil {
				r.log.Warn().Err(err).Msg("could not tell the owner that a push failed")
			}
		})
	}
}

// CheckPlugin says, to an owner, why the plugin branch is not the rendering of the library.
func (r *Remote) CheckPlugin(ctx context.Context, caller turn.Caller, patience time.Duration) error {
	if err := caller.Authorize(); err != nil {
		return err
	}
	target, err := r.target(RemoteOptions{Unasked: true})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it could not be checked within %s", patience))
	defer cancel()
	return r.pipeline.Library.Peer(target).CheckPlugin(ctx)
}
