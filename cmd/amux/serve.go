package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"amux/bridge"
	"amux/bridge/bot"
	"amux/bridge/feishu"
	"amux/bridge/slack"
	"amux/cmd/amux/internal/config"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the Feishu and Slack bots and the server for workers",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home, _ []string) error {
			if len(h.config.Bots) == 0 && h.config.Cluster.Listen == "" {
				return fmt.Errorf("there is nothing to serve; run amux setup, or add a bot to %s", config.Path(h.path))
			}
			os.Stdout = os.Stderr // Feishu's SDK logs a line there before it can be given a logger
			if err := h.logTo(os.Stderr, zerolog.InfoLevel); err != nil {
				return err
			}
			bots, err := h.claimBots()
			if err != nil {
				return err
			}
			if err := h.openLibrary(ctx); err != nil {
				return err
			}
			h.keepPushing(ctx)
			sessions, err := h.startHub(ctx)
			if err != nil {
				return err
			}
			if len(bots) == 0 {
				<-ctx.Done()
			}
			return h.runBots(ctx, bots, bridge.NewRouter(*sessions, locale()))
		})),
	}
}

func (h *home) claimBot(entry config.Bot) (*bot.Bot, error) {
	if entry.Kind == config.Slack {
		return slack.Claim(h.path, entry.Slack(), h.log)
	}
	return feishu.Claim(h.path, entry.Feishu(), h.log)
}

// claimBots locks every bot for this process, before any of them connects.
func (h *home) claimBots() (bots []*bot.Bot, err error) {
	for _, entry := range h.config.Bots {
		if entry.Workspace, err = workspacePath(entry.Workspace, entry.Worker); err != nil {
			return nil, err
		}
		for id, chat := range entry.Chats {
			if chat.Workspace, err = workspacePath(chat.Workspace, entry.Worker); err != nil {
				return nil, err
			}
			entry.Chats[id] = chat
		}
		entry.MemberExperts = cmp.Or(entry.MemberExperts, h.config.MemberExperts)
		claimed, err := h.claimBot(entry)
		if err != nil {
			return nil, err
		}
		h.onClose(claimed.Close)
		bots = append(bots, claimed)
	}
	return bots, nil
}

// runBots returns once ctx has ended and the bots have drained, or sooner if none of them can start.
func (h *home) runBots(ctx context.Context, bots []*bot.Bot, router *bridge.Router) error {
	var running sync.WaitGroup
	errs := make([]error, len(bots))
	for i, bot := range bots {
		running.Go(func() {
			if errs[i] = bot.Run(ctx, router, h.store); errs[i] != nil && len(bots) > 1 {
				h.log.Error().Err(errs[i]).Msg("a bot has stopped")
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}
