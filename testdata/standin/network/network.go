// Package network stands in for the network between workers and their hub: a
// TCP proxy on loopback that can be made to fail.
package network

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Network leads from its Address to the hub's.
type Network struct {
	Address string // for workers to dial
	Hub     string // for the hub to listen on

	copying sync.WaitGroup
	carried atomic.Int64

	mu    sync.Mutex
	wires map[*wire]bool
	down  bool
}

// A wire is one connection.
type wire struct {
	worker, hub net.Conn
	muted       atomic.Bool
}

// New returns a working Network, which ends with the test.
func New(t testing.TB) *Network {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	n := &Network{Address: listener.Addr().String(), Hub: reserve(t), wires: map[*wire]bool{}}
	n.copying.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			n.connect(conn)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		n.SetDown(true)
		n.copying.Wait()
	})
	return n
}

// reserve finds a port for the hub, and keeps other tests off it for a minute.
// The end of a connection that closes first waits that long on its port, where
// a listener may ask for it by number, but the system gives it to nobody.
func reserve(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	return listener.Addr().String()
}

func (n *Network) connect(worker net.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.down {
		if hub, err := net.Dial("tcp", n.Hub); err == nil {
			w := &wire{worker: worker, hub: hub}
			n.wires[w] = true
			n.copying.Go(func() { n.copy(w, hub, worker) })
			n.copying.Go(func() { n.copy(w, worker, hub) })
			return
		}
	}
	_ = worker.Close()
}

func (n *Network) copy(w *wire, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		size, err := from.Read(buffer)
		if !w.muted.Load() && err == nil {
			n.carried.Add(int64(size))
			_, err = to.Write(buffer[:size])
		}
		if err != nil {
			break
		}
	}
	if !w.muted.Load() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.cut(w)
	}
}

func (n *Network) cut(w *wire) {
	_, _ = w.worker.Close(), w.hub.Close()
	delete(n.wires, w)
}

// Cut closes every connection, dropping what is on its way, and says how many there were.
func (n *Network) Cut() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	count := len(n.wires)
	for w := range n.wires {
		n.cut(w)
	}
	return count
}

// Mute makes the present connections drop everything and tell neither end. New ones work.
func (n *Network) Mute() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for w := range n.wires {
		w.muted.Store(true)
	}
}

// SetDown cuts every connection, and while down is set allows no new one.
func (n *Network) SetDown(down bool) {
	n.mu.Lock()
	n.down = down
	n.mu.Unlock()
	n.Cut()
}

// Carried is the number of bytes so far, in both directions.
func (n *Network) Carried() int64 { return n.carried.Load() }
