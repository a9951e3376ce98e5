package cluster

import (
	"fmt"
	"net"
)

// Listening reports whether a process of this home is the server. If none is, it
// checks that one could listen.
func (r Roster) Listening() (bool, error) {
	if r.serverIsRunning() {
		return true, nil
	}
	listener, err := net.Listen("tcp", r.Config.Listen)
	if err != nil {
		return false, fmt.Errorf("amux cannot listen for workers (%w); free that port, or change cluster.listen", err)
	}
	return false, listener.Close()
}
