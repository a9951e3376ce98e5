package cluster

import (
	"context"
	"encoding/json"
	"net/http"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/tunnel"
)

type writtenReply struct {
	Written agent.Written
	Refusal *refusal.Error `json:",omitempty"`
}

// written asks the worker what this launch has changed in its workspace.
func (p *launch) written(ctx context.Context) (agent.Written, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, tunnel.URL(writtenPath+p.id), nil)
	if err != nil {
		return agent.Written{}, err
	}
	response, err := p.link.tunnel.RoundTrip(request)
	if err != nil {
		return agent.Written{}, p.lost(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return agent.Written{}, p.refused(refusal.New(refusal.NotFound, "its amux is too old to send a run's files; upgrade it"))
	}
	var reply writtenReply
	if _, err := readHead(response.Body, &reply); err != nil {
		return agent.Written{}, p.lost(err)
	} else if reply.Refusal != nil {
		return agent.Written{}, p.refused(reply.Refusal)
	}
	return reply.Written, nil
}

func (h *host) serveWritten(w http.ResponseWriter, request *http.Request) {
	var reply writtenReply
	var err error = refusal.New(refusal.NotFound, "the agent has ended, or has no workspace of its own")
	if launch := h.launch(request.PathValue("launch")); launch != nil {
		if process := launch.process.Load(); process != nil && process.Written != nil {
			reply.Written, err = process.Written(request.Context())
		}
	}
	if err != nil {
		reply.Refusal = refusal.From(err)
	}
	_ = json.NewEncoder(w).Encode(reply) // if this fails, the server is not waiting
}

// droppedPicture asks the worker what this launch has written in its log of pictures. A lost worker fails the turn by itself.
func (p *launch) droppedPicture(ctx context.Context) (dropped bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tunnel.URL(picturePath+p.id), nil)
	if err != nil {
		return false
	}
	response, err := p.link.tunnel.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = readHead(response.Body, &dropped)
	return dropped && err == nil
}

func (h *host) serveDroppedPicture(w http.ResponseWriter, request *http.Request) {
	dropped := false
	if launch := h.launch(request.PathValue("launch")); launch != nil {
		process := launch.process.Load()
		dropped = process != nil && process.Setup.PictureLog != nil && process.DroppedPicture(request.Context())
	}
	_ = json.NewEncoder(w).Encode(dropped) // if this fails, the server is not waiting
}
