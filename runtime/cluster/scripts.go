package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"amux/gitops/refusal"
	"amux/runtime/cluster/internal/tunnel"
	"amux/runtime/tools"
)

type scriptReply struct {
	Result  tools.ScriptResult
	Refusal *refusal.Error `json:",omitempty"`
}

// runScript has the worker run a script of this launch, for as long as the request lasts.
func (p *launch) runScript(ctx context.Context, call tools.ScriptCall) (tools.ScriptResult, error) {
	body, err := json.Marshal(call)
	if err != nil {
		return tools.ScriptResult{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tunnel.URL(scriptPath+p.id), bytes.NewReader(body))
	if err != nil {
		return tools.ScriptResult{}, err
	}
	var reply scriptReply
	response, err := p.link.tunnel.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		_, err = readHead(response.Body, &reply)
	}
	switch {
	case ctx.Err() != nil:
		return tools.ScriptResult{}, context.Cause(ctx)
	case err != nil:
		return tools.ScriptResult{}, p.lost(err)
	case reply.Refusal != nil:
		return tools.ScriptResult{}, p.refused(reply.Refusal)
	}
	return reply.Result, nil
}

func (h *host) serveScript(w http.ResponseWriter, request *http.Request) {
	var reply scriptReply
	var err error
	if reply.Result, err = h.runScript(request); err != nil {
		reply.Refusal = refusal.From(err)
	}
	_ = json.NewEncoder(w).Encode(reply) // if this fails, the server is not waiting
}

func (h *host) runScript(request *http.Request) (tools.ScriptResult, error) {
	var call tools.ScriptCall
	if _, err := readHead(request.Body, &call); err != nil {
		return tools.ScriptResult{}, err
	}
	if launch := h.launch(request.PathValue("launch")); launch != nil {
		if process := launch.process.Load(); process != nil && process.RunScript != nil {
			return process.RunScript(request.Context(), call)
		}
	}
	return tools.ScriptResult{}, refusal.New(refusal.NotFound, "the agent has ended, or cannot run scripts")
}
