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
	"golang.org/x/sync/errgroup"

	"amux/bridge"
	"amux/bridge/bot"
	"amux/bridge/feishu"
	"amux/bridge/slack"
	"amux/bridge/web"
	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/home"
)

func serveCommand() *cobra.Command {
	var page webFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the Feishu and Slack bots and the server for workers",
		Args:  cobra.NoArgs,
		RunE:  inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) error { return serve(ctx, h, page) })),
	}
	command.Flags().StringVar(&page.address, "web", "", "also serve the web page, on this loopback `ADDRESS`")
	page.addNoOpen(command)
	return command
}

func serve(ctx context.Context, h *home.Home, page webFlags) (err error) {
	if len(h.Config.Bots) == 0 && h.Config.Cluster.Listen == "" && page.address == "" {
		return fmt.Errorf("there is nothing to serve; run amux setup, or add a bot to %s", config.Path(h.Path))
	}
	stdout := os.Stdout
	os.Stdout = os.Stderr // Feishu's SDK logs a line there before it can be given a logger
	if err := h.LogTo(os.Stderr, zerolog.InfoLevel); err != nil {
		return err
	}
	var site *web.Site
	if page.address != "" {
		if site, err = page.listen(h); err != nil {
			return err
		}
	}
	bots, err := claimBots(h)
	if err != nil {
		return err
	}
	lib, options, err := startServing(ctx, h)
	if err != nil {
		return err
	}
	running, ctx := errgroup.WithContext(ctx)
	if site != nil {
		running.Go(func() error { return page.serve(ctx, site, stdout, options) })
	}
	running.Go(func() error {
		if len(bots) == 0 {
			<-ctx.Done()
		}
		return runBots(ctx, lib, bots, options.Router)
	})
	return running.Wait()
}

// startServing starts all that a command which stays needs, and returns what a page would serve. The bots share its Router.
func startServing(ctx context.Context, h *home.Home) (*home.Library, web.Options, error) {
	lib, err := h.OpenLibrary(ctx)
	if err != nil {
		return nil, web.Options{}, err
	}
	lib.KeepPushing(ctx)
	lib.ReadAhead(ctx)
	services, err := lib.StartHub(ctx)
	if err != nil {
		return nil, web.Options{}, err
	}
	return lib, web.Options{Router: bridge.NewRouter(*services, locale()), Services: *services, Language: locale(), Log: h.Log}, nil
}

func claimBot(h *home.Home, entry config.Bot) (*bot.Bot, error) {
	if entry.Kind == config.Slack {
		return slack.Claim(h.Path, entry.Slack(), h.Log)
	}
	return feishu.Claim(h.Path, entry.Feishu(), h.Log)
}

// claimBots locks every bot for this process, before any of them connects.
func claimBots(h *home.Home) (bots []*bot.Bot, err error) {
	for _, entry := range h.Config.Bots {
		if entry.Workspace, err = home.WorkspacePath(entry.Workspace, entry.Worker); err != nil {
			return nil, err
		}
		for id, chat := range entry.Chats {
			if chat.Workspace, err = home.WorkspacePath(chat.Workspace, entry.Worker); err != nil {
				return nil, err
			}
			entry.Chats[id] = chat
		}
		entry.MemberExperts = cmp.Or(entry.MemberExperts, h.Config.MemberExperts)
		claimed, err := claimBot(h, entry)
		if err != nil {
			return nil, err
		}
		h.OnClose(claimed.Close)
		bots = append(bots, claimed)
	}
	return bots, nil
}

// runBots returns once ctx has ended and the bots have drained, or sooner if none of them can start.
func runBots(ctx context.Context, lib *home.Library, bots []*bot.Bot, router *bridge.Router) error {
	var running sync.WaitGroup
	errs := make([]error, len(bots))
	for i, bot := range bots {
		running.Go(func() {
			if errs[i] = bot.Run(ctx, router, lib.Store); errs[i] != nil && len(bots) > 1 {
				lib.Log.Error().Err(errs[i]).Msg("a bot has stopped")
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}
