package team

import (
	"cmp"
	"context"
	"slices"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// An Entry is one question and its answer, from a shared conversation. All of its text is untrusted.
type Entry = state.Entry

// Activity reads what was asked in the conversations that were told that the owners can read them.
type Activity struct {
	Catalog *experts.Catalog
	Store   *state.Store
	// Retention is how long an Entry is kept. Zero is for ever.
	Retention time.Duration
}

// An ActivityQuery chooses entries.
type ActivityQuery struct {
	Expert skills.Ref // by the name that it has now, or was retired with; zero is every one
	Days   int        // of which today is the last
	Latest int        // how many at most; zero is all
}

// Read returns entries for an owner in private, oldest first, each under its expert's present name.
// more says that q.Latest left earlier ones out.
func (a Activity) Read(ctx context.Context, caller turn.Caller, q ActivityQuery) (_ []Entry, more bool, _ error) {
	if err := cmp.Or(mayReadActivity(caller), checkDays(q.Days)); err != nil {
		return nil, false, err
	}
	present, err := experts.PresentNames(ctx, a.Catalog.Library)
	if err != nil {
		return nil, false, err
	}
	var missing error // if the name is in use, it does not mean the retired experts that once had it
	if !q.Expert.IsZero() {
		_, missing = experts.Visible(ctx, a.Catalog.Library, caller, q.Expert)
		if missing != nil && !refusal.Is(missing, refusal.NotFound) {
			return nil, false, missing
		}
	}
	entries := []Entry{}
	err = a.Store.Activity().Each(ctx, startOfDay(time.Now(), 1-q.Days), func(entry Entry) bool {
		ref, retired := present(turn.Version{Expert: entry.Expert, Revision: entry.Revision}, entry.Time)
		if a.expired(entry) || !q.Expert.IsZero() && (ref != q.Expert || retired && missing == nil) {
			return true
		}
		if more = q.Latest > 0 && len(entries) == q.Latest; !more {
			entry.Expert = ref
			entries = append(entries, entry)
		}
		return !more
	})
	if err == nil && len(entries) == 0 && missing != nil {
		err = cmp.Or(a.Catalog.Gone(ctx, caller, q.Expert), missing)
	}
	slices.Reverse(entries)
	return entries, more, err
}

// Get returns one Entry for an owner in private. Its expert has the name that it had then.
func (a Activity) Get(ctx context.Context, caller turn.Caller, number int) (Entry, error) {
	if err := mayReadActivity(caller); err != nil {
		return Entry{}, err
	}
	entry, err := a.Store.Activity().Get(ctx, number)
	if err == nil && (entry.Number == 0 || a.expired(entry)) {
		return Entry{}, refusal.New(refusal.NotFound, "There is no entry %d. Send /activity to see which there are.", number)
	}
	return entry, err
}

// expired reports whether an entry is only waiting to be removed.
func (a Activity) expired(entry Entry) bool {
	return a.Retention > 0 && time.Since(entry.Time) > a.Retention
}

// mayReadActivity keeps every entry out of groups, and so all that is confidential too.
func mayReadActivity(caller turn.Caller) error {
	return authorizeInPrivate(caller, "What people have asked")
}

func authorizeInPrivate(caller turn.Caller, what string) error {
	if err := caller.Authorize(); err != nil || caller.Conversation.Private {
		return err
	}
	return refusal.New(refusal.NotAuthorized, "%s is shown only in an owner's private chat. Ask for it there.", what)
}

// SuggestFix makes an owner's suggestion about an Entry, for Take. text says what was wrong, and may be empty.
// If they have an open one about it, that is returned, with any new text. Whoever asked is not told.
func (s *Suggestions) SuggestFix(ctx context.Context, caller turn.Caller, entry Entry, text string) (Suggestion, error) {
	if err := cmp.Or(mayReadActivity(caller), checkLength(text)); err != nil {
		return Suggestion{}, err
	}
	if _, err := experts.Successor(ctx, s.Pipeline.Library, entry.Expert, entry.Revision); err != nil {
		return Suggestion{}, err
	}
	earlier, err := s.table().About(ctx, entry.Turn, caller.Sender.ID)
	if err != nil {
		return Suggestion{}, err
	}
	for _, one := range earlier {
		one.Text = cmp.Or(text, one.Text)
		if open, err := s.table().Reword(ctx, one, false); open || err != nil {
			return one, err
		}
	}
	return s.store(ctx, caller, Suggestion{
		Expert: entry.Expert, Text: cmp.Or(text, thumbsDown), AskedBy: entry.From,
		Question: entry.Question, Answer: entry.Answer,
		Turn: entry.Turn, Revision: entry.Revision, Labels: entry.Labels, Private: entry.Private,
	})
}
