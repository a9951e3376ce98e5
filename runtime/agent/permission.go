package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/coder/acp-go-sdk"

	"amux/skills"
)

type permissionRequest struct {
	Call    toolCall           `json:"toolCall"`
	Options []permissionOption `json:"options,omitempty"`
}

type permissionOption struct {
	ID   acp.PermissionOptionId   `json:"optionId"`
	Kind acp.PermissionOptionKind `json:"kind"`
}

// A toolCall is what the driver reads of one. Any field but ID may be missing.
type toolCall struct {
	ID        acp.ToolCallId     `json:"toolCallId"`
	Kind      acp.ToolKind       `json:"kind,omitempty"` // the SDK reads an empty kind as "other"
	Status    acp.ToolCallStatus `json:"status,omitempty"`
	Name      string             `json:"name"`
	Title     string             `json:"title"`
	Locations []location         `json:"locations"`
	Meta      acp.Meta           `json:"_meta"`
}

type location struct {
	Path string `json:"path"`
}

// withDefaults fills the gaps of c from an earlier report of the same call.
func (c toolCall) withDefaults(earlier toolCall) toolCall {
	c.Kind, c.Name, c.Title = cmp.Or(c.Kind, earlier.Kind), cmp.Or(c.Name, earlier.Name), cmp.Or(c.Title, earlier.Title)
	c.Status = cmp.Or(c.Status, earlier.Status)
	if c.Locations == nil {
		c.Locations = earlier.Locations
	}
	return c
}

var ownToolName = regexp.MustCompile(`^(mcp__` + toolServer + `__|` + toolServer + `[_./])[a-z0-9_]+$`)

// isOwn reports whether c calls one of amux's tools, which check their callers
// themselves. The model writes the title of a shell command or an edit, so a
// title counts only for a call of no particular kind.
func (c toolCall) isOwn() bool {
	name := c.Name
	if name == "" && c.Meta.Get("toolName", &name) != nil && (c.Kind == "" || c.Kind == acp.ToolKindOther) {
		name = c.Title
	}
	return ownToolName.MatchString(name)
}

func (c toolCall) allowed(permission skills.Permission, setup Setup) bool {
	switch {
	case c.isOwn():
		return true
	case setup.Preset:
		return permission >= skills.Full
	}
	switch c.Kind {
	case acp.ToolKindRead, acp.ToolKindSearch, acp.ToolKindThink:
		return true
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		if !slices.ContainsFunc(c.Locations, func(l location) bool { return !l.within(setup.Cwd) }) {
			return permission >= skills.Workspace
		}
		return permission >= skills.Full
	default:
		return permission >= skills.Full
	}
}

func (l location) within(dir string) bool {
	if !filepath.IsAbs(l.Path) {
		return filepath.IsLocal(l.Path)
	}
	relative, err := filepath.Rel(dir, l.Path)
	return err == nil && filepath.IsLocal(relative)
}

// handleRequest answers the agent's requests. amux offers it no files and no terminal.
func (c *Conn) handleRequest(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var request permissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	return acp.RequestPermissionResponse{Outcome: c.decide(request)}, nil
}

// decide never picks an option that lasts: the agent would store it in its
// user's settings, where it outlives this Spec's permission.
func (c *Conn) decide(request permissionRequest) acp.RequestPermissionOutcome {
	t := c.turn.Load()
	if t == nil {
		return acp.NewRequestPermissionOutcomeCancelled()
	}
	call, running := t.describe(request.Call)
	if !running {
		return acp.NewRequestPermissionOutcomeCancelled()
	}
	kinds := []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindRejectOnce}
	if !call.allowed(c.permission, c.process.Setup) {
		c.log.Info().Str("kind", c.process.secrets.quote(string(call.Kind))).Stringer("permission", c.permission).Msg("refused a tool call")
		kinds = kinds[1:]
		t.refuse()
	}
	for _, kind := range kinds {
		if i := slices.IndexFunc(request.Options, func(o permissionOption) bool { return o.Kind == kind }); i >= 0 {
			return acp.NewRequestPermissionOutcomeSelected(request.Options[i].ID)
		}
	}
	return acp.NewRequestPermissionOutcomeCancelled()
}
