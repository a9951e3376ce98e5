package terminal

import (
	"context"
	"strings"
	"sync"

	"amux/bridge"
)

// keyPrefix begins the Key of each conversation.
const keyPrefix = "terminal:"

// A notifier is a Router that has news to post outside any turn.
type notifier interface {
	Notify(context.Context, bridge.Messenger)
}

// notify has the router's news written to out, until stop is called.
func notify(ctx context.Context, router Router, out *jsonOutput) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	if router, ok := router.(notifier); ok {
		running.Go(func() { router.Notify(ctx, jsonMessenger{out}) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// A jsonMessenger is a bridge.Messenger whose owner's private chat is the main one.
type jsonMessenger struct{ out *jsonOutput }

func (jsonMessenger) Prefix() string { return keyPrefix }

func (m jsonMessenger) Conversation(key string) bridge.Chat {
	return &jsonChat{name: strings.TrimPrefix(key, keyPrefix), out: m.out}
}

func (m jsonMessenger) Owners() map[string]bridge.Chat {
	return map[string]bridge.Chat{Owner().ID: m.Conversation(keyPrefix + mainChat)}
}
