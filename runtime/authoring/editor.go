// Package authoring is the one way to change the library. Whoever writes, a
// change is proposed, checked, shown, and committed only once it is confirmed.
package authoring

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/internal/receipt"
	"amux/runtime/state"
	"amux/runtime/turn"
	"amux/skills"
)

// Policy is the authoring section of config.yaml.
type Policy struct {
	Confirmation consent.Rule  `yaml:"confirmation"`
	ReceiptTTL   time.Duration `yaml:"receipt_ttl"`
	CandidateTTL time.Duration `yaml:"candidate_ttl"`
	// InPlace lists the experts whose words the author child may change with no confirmation.
	InPlace []skills.Ref `yaml:"in_place"`
}

// Options are what an Editor is made of.
type Options struct {
	Library    *gitops.Library
	Store      *state.Store
	Policy     Policy
	Deployment Deployment
	Log        zerolog.Logger
}

// An Editor reads and changes the library for every Session of one process.
type Editor struct {
	library    *gitops.Library
	store      *state.Store
	policy     Policy
	deployment Deployment
	log        zerolog.Logger
	key        receipt.Key

	mu    sync.Mutex
	desks map[turn.SessionID]*desk

	origins ledger
}

// NewEditor returns an Editor with no Session open.
func NewEditor(ctx context.Context, o Options) (*Editor, error) {
	key, err := o.Store.ReceiptKey(ctx)
	if err != nil {
		return nil, err
	}
	return &Editor{
		library: o.Library, store: o.Store, policy: o.Policy, deployment: o.Deployment, log: o.Log, key: key, desks: map[turn.SessionID]*desk{},
	}, nil
}

// Open loads what a stored Session has been shown. Call it before anything else
// that names the Session, and only while holding the Session's lock.
func (e *Editor) Open(ctx context.Context, session turn.SessionID) error {
	shown, err := e.store.Consent(ctx, session)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.desks[session] = &desk{session: session, store: e.store, consent: shown}
	return nil
}

// Release drops the patches that are held for a Session.
func (e *Editor) Release(session turn.SessionID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.desks, session)
}

// desk returns the Session's desk, or an empty one if it is not open.
func (e *Editor) desk(session turn.SessionID) *desk {
	e.mu.Lock()
	defer e.mu.Unlock()
	if d, ok := e.desks[session]; ok {
		return d
	}
	return &desk{session: session, store: e.store}
}

// Bind ties a message that has just arrived to what the Session is showing.
func (e *Editor) Bind(session turn.SessionID, m turn.Message) consent.Binding {
	return e.desk(session).state().Bind(m)
}

// Shown returns the preview that awaits the Session's owner, if it is Delivered.
func (e *Editor) Shown(session turn.SessionID) consent.Shown {
	return e.desk(session).state().Shown
}

// News returns, once, what became of previews without the agent's knowledge.
func (e *Editor) News(session turn.SessionID) []string {
	d := e.desk(session)
	d.mu.Lock()
	defer d.mu.Unlock()
	news := d.news
	d.news = nil
	if p := d.shown; p != nil && p.lendable() && d.round != nil && d.round.binding.Evaluate {
		action := map[turn.Operation]Action{turn.Create: Create, turn.Edit: Update}[p.operation]
		news = append(news, fmt.Sprintf("The owner is looking at a change that you did not write. To evaluate it, preview with no patch, "+
			"operation %s, target_ref %s, base_revision %s and\npreview_receipt: %s", action, p.target, p.preview.Base, p.receipt))
	}
	return news
}
