// Package core holds the parts that every feature of the runtime is built on.
package core

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/consent"
	"amux/runtime/internal/approval"
	"amux/runtime/internal/origins"
	"amux/runtime/internal/pipeline"
	"amux/runtime/state"
	"amux/skills"
	"amux/skills/keyscan"
)

// Policy is the authoring section of config.yaml.
type Policy struct {
	Confirmation consent.Rule  `yaml:"confirmation"`
	ReceiptTTL   time.Duration `yaml:"receipt_ttl"`
	CandidateTTL time.Duration `yaml:"candidate_ttl"`
	// Conflicts says which commits since a preview keep it from being published.
	Conflicts consent.Conflicts `yaml:"conflicts"`
	// InPlace lists the experts whose words the author child may change with no confirmation.
	InPlace []skills.Ref `yaml:"in_place"`
	// AlwaysTest lists the experts whose previews are raced on their saved tests before they are shown.
	AlwaysTest []skills.Ref `yaml:"always_test"`
	// AllowSecrets lists what looks like a key, and may be published all the same.
	AllowSecrets []keyscan.Fingerprint `yaml:"allow_secrets"`
}

// Core is one process's access to one home.
type Core struct {
	Library  *gitops.Library
	Store    *state.Store
	Origins  *origins.Tracker
	Pipeline *pipeline.Pipeline
	Sessions *approval.Sessions
	Policy   Policy
	Log      zerolog.Logger
}

// New connects the parts. No Session is open yet.
func New(ctx context.Context, library *gitops.Library, store *state.Store, policy Policy, deployment pipeline.Deployment, log zerolog.Logger) (*Core, error) {
	key, err := store.ReceiptKey(ctx)
	if err != nil {
		return nil, err
	}
	c := &Core{Library: library, Store: store, Origins: origins.NewTracker(library), Policy: policy, Log: log}
	c.Pipeline = &pipeline.Pipeline{Library: library, Store: store, Origins: c.Origins, Deployment: deployment, Key: key, ReceiptTTL: policy.ReceiptTTL}
	c.Pipeline.Conflicts = policy.Conflicts
	c.Sessions = approval.NewSessions(c.Pipeline, policy.Confirmation)
	return c, nil
}
