package hub

import "amux/runtime/turn"

// StopIdlest ends the agent of whichever of these Sessions has been idle longest,
// to make room where they run. It reports false if none of them is idle.
func (h *Hub) StopIdlest(sessions []string) bool {
	p := h.agents
	p.mu.Lock()
	defer p.mu.Unlock()
	var idlest *idler
	for _, id := range sessions {
		if i := p.idle[turn.SessionID(id)]; i != nil && (idlest == nil || i.since.Before(idlest.since)) {
			idlest = i
		}
	}
	if idlest != nil {
		p.dismiss(idlest)
	}
	return idlest != nil
}
