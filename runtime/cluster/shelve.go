package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"amux/runtime/agent"
	"amux/runtime/cluster/internal/tunnel"
	"amux/runtime/turn"
)

// Shelve has each machine that ran a Session remove what it keeps of it, except a workspace that holds files,
// and returns those. A worker that does not answer keeps everything. Forget removes what is left.
func (l *Launcher) Shelve(ctx context.Context, session string) (kept []turn.KeptWorkspace, _ error) {
	path, localErr := l.options.Local.Shelve(session)
	if path != "" {
		kept = append(kept, turn.KeptWorkspace{Path: path})
	}
	workers, err := l.options.Store.Stays().WorkersOf(ctx, session)
	for _, worker := range workers {
		if path, err := l.shelveOn(ctx, worker, session); err != nil {
			l.options.Log.Warn().Err(err).Str("worker", worker).Msg("a worker keeps all of a finished Session")
			kept = append(kept, turn.KeptWorkspace{Worker: worker, Path: agent.OwnWorkspace(session), Unchecked: true})
		} else if path != "" {
			kept = append(kept, turn.KeptWorkspace{Worker: worker, Path: path})
		}
	}
	return kept, errors.Join(localErr, err)
}

func (l *Launcher) shelveOn(ctx context.Context, worker, session string) (path string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeouts.lost)
	defer cancel()
	link, err := l.find(ctx, agent.Want{Worker: worker})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(link.life, cancel)()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tunnel.URL(sessionPath+url.PathEscape(session)), nil)
	if err != nil {
		return "", err
	}
	response, err := link.tunnel.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&path)
	return path, err
}

func (h *host) shelve(w http.ResponseWriter, request *http.Request) {
	path, err := h.local.Shelve(request.PathValue("session"))
	if err != nil {
		h.log.Warn().Err(err).Msg("could not remove all of a finished Session")
	}
	_ = json.NewEncoder(w).Encode(path) // if this fails, the server is not waiting
}
