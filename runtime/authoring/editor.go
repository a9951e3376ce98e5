// Package authoring opens a home for reading and changing its library. An Editor
// connects the packages that do the work, and hands them out.
package authoring

import (
	"context"

	"github.com/rs/zerolog"

	"amux/gitops"
	"amux/runtime/catalog"
	"amux/runtime/change"
	"amux/runtime/internal/core"
	"amux/runtime/internal/pipeline"
	"amux/runtime/remote"
	"amux/runtime/settings"
	"amux/runtime/state"
)

type (
	// Policy is the authoring section of config.yaml.
	Policy = core.Policy
	// A Deployment is what runs experts from outside the library.
	Deployment = pipeline.Deployment
	// A Bot is one expert that a configured bot runs.
	Bot = pipeline.Bot
	// A Mention is a key of the config that names an expert.
	Mention = pipeline.Mention
)

// Options are what an Editor is made of.
type Options struct {
	Library    *gitops.Library
	Store      *state.Store
	Policy     Policy
	Deployment Deployment
	Remote     remote.Config
	Log        zerolog.Logger
}

// An Editor is one process's access to a library.
type Editor struct {
	core     *core.Core
	catalog  *catalog.Catalog
	changes  *change.Service
	settings *settings.Store
	remote   *remote.Service
}

// NewEditor returns an Editor with no Session open.
func NewEditor(ctx context.Context, o Options) (*Editor, error) {
	c, err := core.New(ctx, o.Library, o.Store, o.Policy, o.Deployment, o.Log)
	if err != nil {
		return nil, err
	}
	return &Editor{core: c, catalog: catalog.New(c), changes: change.New(c), settings: settings.New(c), remote: remote.New(c, o.Remote)}, nil
}

// Catalog reads the library.
func (e *Editor) Catalog() *catalog.Catalog { return e.catalog }

// Changes previews and publishes changes to it.
func (e *Editor) Changes() *change.Service { return e.changes }

// SettingStore holds the values of its experts' settings.
func (e *Editor) SettingStore() *settings.Store { return e.settings }

// Remote pushes it to the team's git server, and pulls from there.
func (e *Editor) Remote() *remote.Service { return e.remote }

// Core is for the runtime's other packages. What it returns is internal, and may change.
func (e *Editor) Core() *core.Core { return e.core }
