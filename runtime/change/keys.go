package change

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/keyscan"
)

// checkKeys refuses an edit that adds a key to the library, or to its commit's message.
func (p *Pipeline) checkKeys(edit Edit, result *gitops.Preview) ([]skills.Warning, error) {
	if err := p.RefuseKeysIn("The commit's message", edit.Subject+"\n"+edit.Reason); err != nil {
		return nil, err
	}
	if edit.rules.addedKeys != nil {
		return edit.rules.addedKeys(result)
	}
	return nil, p.refuseAddedKeys(result.Before, result.After)
}

func placeOf(key gitops.AddedKey) string {
	if key.InName {
		return "its name"
	}
	return fmt.Sprintf("line %d", key.Line)
}

// refuseAddedKeys refuses if after holds a key where before does not.
func (p *Pipeline) refuseAddedKeys(before, after *gitops.View) error {
	added, err := after.AddedKeys(before, p.Deployment.Keys)
	if err != nil || len(added) == 0 {
		return err
	}
	const named = 10
	var places []string
	var keys []keyscan.Key
	for _, key := range added[:min(named, len(added))] {
		places, keys = append(places, fmt.Sprintf("%s, %s, holds %s.", key.Path, placeOf(key), key.Key)), append(keys, key.Key)
	}
	if len(added) > named {
		places = append(places, fmt.Sprintf("There are %d more.", len(added)-named))
	}
	refused := secretFound(strings.Join(places, " "), keys)
	if first := added[0]; first.InName {
		refused.Path = first.Path
	} else {
		refused.Path, refused.Line = first.Path, first.Line
	}
	return refused
}

// RefuseKeysIn refuses a text that holds a key. what names the text, at the start of a sentence.
func (p *Pipeline) RefuseKeysIn(what, text string) error {
	keys := p.Deployment.Keys.Find([]byte(text))
	if len(keys) == 0 {
		return nil
	}
	return secretFound(fmt.Sprintf("%s holds %s.", what, keys[0]), keys[:1])
}

func secretFound(places string, keys []keyscan.Key) *refusal.Error {
	refused := refusal.New(refusal.SecretFound, "%s Nothing was changed, because others could read it there. "+
		"Leave it out or write a placeholder; a script gets a real key from secrets in config.yaml.", places)
	if slices.ContainsFunc(keys, func(key keyscan.Key) bool { return !key.Configured }) {
		refused.Message += " If it is no secret, the owner can list its fingerprint in authoring.allow_secrets there, " +
			"and restart amux."
	}
	refused.Fingerprint = keys[0].Fingerprint
	return refused
}

// diffFor returns a diff between some Views as the caller's chat may see it. Only a private one is shown the keys
// that the library already holds, or that a pull brings.
func (p *Pipeline) diffFor(caller turn.Caller, diff string, views ...*gitops.View) (string, error) {
	if caller.Conversation.Private {
		return diff, nil
	}
	return gitops.HideKeys(diff, p.Deployment.Keys, views...)
}

// setDiffs gives a preview its diffs, as the caller's chat may see them.
func (p *Pipeline) setDiffs(
	ctx context.Context, caller turn.Caller, edit Edit, result *gitops.Preview, preview *turn.Preview,
) (err error) {
	if preview.Diff, err = p.diffFor(caller, result.Diff, result.Before, result.After); err != nil {
		return err
	}
	preview.KeysHidden = preview.Diff != result.Diff
	since, err := p.sinceSource(ctx, edit, result)
	if err == nil {
		preview.SinceSource, err = p.diffFor(caller, since, result.After)
	}
	return err
}

// hideKeys returns err without the keys that it quotes, as the refusal of a faulty patch may.
func (p *Pipeline) hideKeys(err error, patch string) error {
	if err == nil || refusal.Is(err, refusal.SecretFound) {
		return err
	}
	hide, refused := p.Deployment.Keys.Hider(patch), refusal.From(err)
	hidden := *refused
	hidden.Message = hide(refused.Message)
	hidden.Findings, hidden.Reasons = slices.Clone(refused.Findings), slices.Clone(refused.Reasons)
	for i, finding := range hidden.Findings {
		hidden.Findings[i].Path, hidden.Findings[i].Message = hide(finding.Path), hide(finding.Message)
	}
	for i, reason := range hidden.Reasons {
		hidden.Reasons[i].Message = hide(reason.Message)
	}
	if reflect.DeepEqual(&hidden, refused) {
		return err // with its causes
	}
	return &hidden
}
