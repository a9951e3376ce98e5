package experts

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
	"amux/skills/interop"
)

// subagentTrailer holds the name of an expert, and the SHA-256 of the subagent's file that it was made of.
const subagentTrailer = "Amux-Subagent"

// SubagentTrailers records the files that a Plan's experts are made of, so that an export may replace them.
func SubagentTrailers(plan interop.Plan) (trailers []gitops.Trailer) {
	for _, name := range slices.Sorted(maps.Keys(plan.Subagents)) {
		trailers = append(trailers, gitops.Trailer{Key: subagentTrailer, Value: string(name) + " " + plan.Subagents[name]})
	}
	return trailers
}

// Export renders an expert and its Skills for coding agents. With no expert, it renders all of the local Pack that
// has no label.
func (c *Catalog) Export(
	ctx context.Context, caller turn.Caller, expert skills.Ref, agents []interop.CodingAgent,
) (none interop.Export, _ error) {
	if err := caller.Authorize(); err != nil {
		return none, err
	}
	export := interop.Export{Owner: interop.Everything, Agents: agents, Files: skills.Files{}}
	view, err := c.Library.Current(ctx, skills.Local)
	if err != nil {
		return none, err
	}
	from := view.FS
	if expert.IsZero() {
		export.Selection = interop.Public(view.Pack)
	} else {
		snapshot, err := Visible(ctx, c.Library, caller, expert)
		if err != nil {
			return none, err
		}
		from, export.Owner = snapshot.FS, expert.Name
		export.Selection = interop.Selection{Experts: []skills.Profile{snapshot.Profile}, Skills: snapshot.Profile.Skills}
	}
	if export.Held, err = c.held(ctx, view); err != nil {
		return none, err
	}
	if export.Subagents, err = c.subagents(ctx); err != nil {
		return none, err
	}
	return export, interop.Render(from, export.Selection, interop.Target{Agents: agents},
		func(path string, file skills.File) error {
			export.Files[path] = file
			return nil
		})
}

// held returns a test of whether the library has had some content at a path of a Skill, or has last merged it in there.
func (c *Catalog) held(ctx context.Context, view *gitops.View) (func(path string, data []byte) bool, error) {
	committed, err := c.Library.Held(ctx)
	if err != nil {
		return nil, err
	}
	sources := sync.OnceValue(func() Sources {
		sources, _ := c.Origins.Sources(ctx, view) // what cannot be read was not taken, so no file is replaced for it
		return sources
	})
	bases := map[skills.Unit]skills.Files{}
	return func(path string, data []byte) bool {
		if committed(path, data) {
			return true
		}
		unit, _ := skills.UnitOf(path)
		if _, read := bases[unit]; !read {
			bases[unit], _ = sources().Of[unit].Base(c.Library, unit) // likewise
		}
		taken, ok := bases[unit][path]
		taken = WithKnownFiles(skills.Files{path: taken}, skills.Files{path: {Data: data}})[path]
		return ok && bytes.Equal(taken.Data, data)
	}, nil
}

// subagents returns the experts that were made of a subagent's file, by its SHA-256.
func (c *Catalog) subagents(ctx context.Context) (map[string][]skills.Name, error) {
	commits, err := c.Library.Log(ctx, gitops.Query{Keys: []string{subagentTrailer}})
	made := map[string][]skills.Name{}
	for _, commit := range commits {
		for _, trailer := range commit.Trailers {
			if name, sum, _ := strings.Cut(trailer.Value, " "); trailer.Key == subagentTrailer {
				made[sum] = append(made[sum], skills.Name(name))
			}
		}
	}
	return made, err
}
