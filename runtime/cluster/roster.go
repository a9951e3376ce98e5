package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"

	"github.com/gofrs/flock"

	"amux/gitops/refusal"
	"amux/runtime/state"
	"amux/skills"
)

// Any asks for the least busy worker. No worker has that name.
const Any = "any"

// A Roster is the workers that may join a home's server. Any process may change
// it, and a running server follows.
type Roster struct {
	Home   string
	Config Config
	Store  *state.Store
}

// A Status is one line of the Roster.
type Status struct {
	Name   string `json:"name"`
	Online bool   `json:"online"`
}

// Add enrols a worker and returns its join token. The token is not stored, so it cannot be
// shown again.
func (r Roster) Add(ctx context.Context, name skills.Name) (string, error) {
	if r.Config.Listen == "" {
		return "", refusal.New(refusal.InvalidRequest, "workers have no server to join; %s", r.howToListen())
	}
	if name == Any {
		return "", refusal.New(refusal.InvalidRequest, "%q stands for the least busy worker; choose another name", Any)
	}
	key, err := r.key(ctx)
	if err != nil {
		return "", err
	}
	t := token{Address: r.Config.Address(), Name: string(name), Secret: rand.Text(), Pin: key.Public().(ed25519.PublicKey)}
	if added, err := r.Store.Workers().Add(ctx, t.Name, digest(t.Secret)); err != nil {
		return "", err
	} else if !added {
		return "", refusal.New(refusal.AlreadyExists,
			"there is already a worker %q; choose another name, or for a new token run `amux worker revoke %s` first", name, name)
	}
	return t.encode()
}

// Revoke makes a worker's token useless. A running server cuts the worker off.
func (r Roster) Revoke(ctx context.Context, name string) error {
	deleted, err := r.Store.Workers().Delete(ctx, name)
	if err == nil && !deleted {
		return noSuchWorker(name)
	}
	return err
}

// List returns every worker, by name.
func (r Roster) List(ctx context.Context) ([]Status, error) {
	running := r.serverIsRunning()
	workers, err := r.Store.Workers().All(ctx)
	list := []Status{}
	for _, w := range workers {
		list = append(list, Status{Name: w.Name, Online: w.Online && running})
	}
	return list, err
}

func (r Roster) key(ctx context.Context) (ed25519.PrivateKey, error) {
	seed, err := r.Store.Keys().Server(ctx)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// serverLock is held by the server for as long as it lives.
func (r Roster) serverLock() *flock.Flock { return flock.New(filepath.Join(r.Home, "cluster.lock")) }

func (r Roster) serverIsRunning() bool {
	lock := r.serverLock()
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

func (r Roster) howToListen() string {
	return `add cluster: {listen: "0.0.0.0:7422"} to ` + filepath.Join(r.Home, "config.yaml")
}

func noSuchWorker(name string) error {
	return refusal.New(refusal.NotFound,
		"there is no worker %q; `amux worker list` shows those that there are, and `amux worker add` enrols one", name)
}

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
