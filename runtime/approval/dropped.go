package approval

import (
	"amux/runtime/consent"
	"amux/runtime/turn"
	"amux/skills"
)

// dropped lists the previews that would otherwise disappear in silence as a turn ends: the shown one, if
// something else takes its place, and for each expert one that the turn made and will not show.
func (o outcome) dropped(shown consent.Shown) (posts []turn.Post) {
	replaced := o.preview != nil && !o.preview.continues && o.preview.why == nil
	// An agent's plan comes with a diff, so it takes the place of a preview too.
	planned := o.plan != nil && o.plan.again == nil && o.plan.record.Change != shown.Change()
	if shown.Delivered() && (replaced || planned) {
		posts = append(posts, turn.Dropped{Preview: shown.ID, Target: shown.Target, Typed: shown.Typed})
	}
	told := map[skills.Ref]bool{}
	if o.preview != nil {
		told[o.preview.Target] = true
	}
	if o.plan != nil {
		told[o.plan.record.Change.Target] = true
	}
	for _, p := range o.posts {
		if published, ok := p.(turn.Published); ok {
			told[published.Target] = true
		}
	}
	for _, made := range o.previewed {
		if !told[made.Target] && made.Change() != shown.Change() {
			told[made.Target] = true
			posts = append(posts, turn.Dropped{Preview: made.ID, Target: made.Target, Unseen: true})
		}
	}
	return posts
}

// Abandoned returns what the owner must be told if the Session ends now, or nil if nothing awaits their answer.
func (s *Session) Abandoned() turn.Post {
	switch state := s.State(); {
	case state.Shown.Delivered():
		return turn.Dropped{Preview: state.Shown.ID, Target: state.Shown.Target, Typed: state.Shown.Typed}
	case state.Plan.Waiting():
		return turn.Dropped{Preview: state.Plan.ID, Target: state.Plan.Change.Target}
	}
	return nil
}
