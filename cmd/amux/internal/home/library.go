package home

import (
	"context"
	"sync"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/team"
	"amux/runtime/tools"
	"amux/skills"
)

// A Library is a home with its state.db and its git library open, and the services that need no agent.
type Library struct {
	*State

	Git      *gitops.Library
	Pipeline *change.Pipeline
	Catalog  *experts.Catalog
	Settings *experts.Settings
	Remote   *change.Remote
	Usage    team.Usage
	Activity team.Activity
}

// OpenLibrary opens state.db and the library. It warns of a database that was lost, and refuses one that is damaged.
func (h *Home) OpenLibrary(ctx context.Context) (*Library, error) {
	opened, err := h.OpenState(ctx)
	if err != nil {
		return nil, err
	}
	l, err := opened.AddLibrary(ctx)
	if err == nil {
		l.WarnOfState()
	}
	return l, err
}

// OpenLibraryDespiteDamage opens the library for work that can do without state.db. It warns of nothing.
func (h *Home) OpenLibraryDespiteDamage(ctx context.Context) (*Library, error) {
	opened, err := h.OpenStateDespiteDamage(ctx)
	if err != nil {
		return nil, err
	}
	return opened.AddLibrary(ctx)
}

// AddLibrary opens the library and builds its services. It starts from a State, so that
// an opened library proves that the home has had a database.
func (s *State) AddLibrary(ctx context.Context) (_ *Library, err error) {
	l := &Library{State: s}
	if l.Git, err = gitops.OpenAs(ctx, l.Path, l.Config.Git, l.Log); err != nil {
		return nil, err
	}
	l.OnClose(l.Git.Close)
	if l.damage == nil {
		if err := l.upgradeSettings(ctx, l.Store.Settings()); err != nil { // the commands that mend a library must still run
			l.Log.Warn().Err(err).Msg("could not match the settings of an earlier release with their experts")
		}
		err := l.Git.Admin().FinishRecovery(ctx, func(dir string) error {
			if err := l.UpgradeBackup(ctx, dir); err != nil {
				return err
			}
			return l.Store.Recover(ctx, dir)
		})
		if err != nil {
			return nil, err
		}
	}
	if l.Pipeline, err = change.NewPipeline(ctx, l.Git, l.Store, l.Config.Authoring, l.deployment()); err != nil {
		return nil, err
	}
	l.Catalog = &experts.Catalog{Library: l.Git, Origins: l.Pipeline.Origins, Keys: l.Pipeline.Deployment.Keys}
	l.Settings = experts.NewSettings(l.Git, l.Store, l.Pipeline.RefuseKeysIn)
	l.Remote = change.NewRemote(l.Pipeline, l.Config.Remote, l.Log)
	l.Usage = team.Usage{Catalog: l.Catalog, Store: l.Store, Agents: l.Config.Agents}
	l.Activity = team.Activity{Catalog: l.Catalog, Store: l.Store, Retention: l.Config.SessionRetention}
	l.remotes = append(l.remotes, l.Remote)
	return l, nil
}

// ReadAhead reads the library's history in the background, for a command that stays.
func (l *Library) ReadAhead(ctx context.Context) {
	l.Background(ctx, func(ctx context.Context) error {
		if err := l.Catalog.ReadAhead(ctx); err != nil && ctx.Err() == nil {
			l.Log.Warn().Err(err).Msg("could not read the library's history ahead, so showing it will take longer")
		}
		return nil
	})
}

// UpgradeBackup brings the state in dir up to date. It is from the backup that the library was recovered from.
func (l *Library) UpgradeBackup(ctx context.Context, dir string) error {
	return state.EditBackup(ctx, dir, func(saved state.Settings) error { return l.upgradeSettings(ctx, saved) })
}

func (l *Library) upgradeSettings(ctx context.Context, settings state.Settings) error {
	return experts.UpgradeSettings(ctx, settings, func() (*gitops.Lineage, error) {
		now, err := l.Git.Current(ctx, skills.Local)
		if err != nil {
			return nil, err
		}
		return l.Git.Lineage(ctx, now)
	})
}

// deployment tells the compatibility check what the config relies on.
func (h *Home) deployment() change.Deployment {
	var bots []change.Bot
	for _, link := range h.Config.Bots.Links() {
		bots = append(bots, change.Bot{Name: link.Bot, Expert: link.Expert, Remote: link.Worker != ""})
	}
	var models []string
	for _, entry := range h.Config.Agents {
		models = append(models, entry.Models...)
	}
	machine := h.Machine()
	return change.Deployment{
		Bots: bots, Mentions: h.Config.Mentions(), Models: models, Keys: h.Config.Keys(), Needs: machine.OfChange,
		CanRun: func(ctx context.Context, profile skills.Profile) bool { return machine.Run(ctx, profile) == nil },
	}
}

// Machine says what the config provides to experts.
func (h *Home) Machine() tools.Machine {
	launcher := sync.OnceValues(h.LocalLauncher)
	run := func(ctx context.Context, profile skills.Profile) error {
		local, err := launcher()
		if err != nil {
			return err
		}
		placement, err := local.Place(ctx, agent.Want{Agent: profile.Agent})
		if err == nil {
			_, err = placement.Model(profile.Models, "")
		}
		return err
	}
	return tools.Machine{Secrets: h.Config.Secrets, Servers: h.Config.MCPServers, Run: run}
}

// A Status is what admin status prints. A home with no library has no Packs.
type Status struct {
	Version  string         `json:"version"`
	Home     string         `json:"home"`
	Local    *gitops.Status `json:"local"`
	Builtin  *gitops.Status `json:"builtin"`
	Sessions SessionsStatus `json:"sessions"`
}

// A SessionsStatus counts the stored Sessions.
type SessionsStatus struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"` // of their conversations and workspaces
}

// Status counts what the home holds.
func (l *Library) Status(ctx context.Context) (Status, error) {
	status := Status{Version: l.Version, Home: l.Path}
	local, err := l.Git.Admin().Status(ctx, skills.Local)
	if err != nil {
		return status, err
	}
	builtin, err := l.Git.Admin().Status(ctx, skills.Builtin)
	if err != nil {
		return status, err
	}
	status.Local, status.Builtin = &local, &builtin
	if status.Sessions.Bytes, err = agent.SessionBytes(l.Path); err != nil {
		return status, err
	}
	status.Sessions.Count, err = l.Store.Sessions().Count(ctx)
	return status, err
}
