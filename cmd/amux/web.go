package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"amux/bridge/web"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
)

func webCommand() *cobra.Command {
	var flags webFlags
	var onlyLink bool
	command := &cobra.Command{
		Use:   "web",
		Short: "Talk, review changes and see how the experts do, in a browser",
		Args:  cobra.NoArgs,
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) error {
			if onlyLink {
				_, err := printLink(os.Stdout, web.EntranceOf(h.Path))
				return err
			}
			site, err := flags.listen(h)
			if err != nil {
				return err
			}
			_, options, err := startServing(ctx, h)
			if err != nil {
				return err
			}
			return flags.serve(ctx, site, os.Stdout, options)
		})),
	}
	command.Flags().StringVar(&flags.address, "listen", "", "the loopback `ADDRESS` to listen on (default: 127.0.0.1:7420, or a free port)")
	flags.addNoOpen(command)
	command.Flags().BoolVar(&onlyLink, "link", false, "print another link to the page that is running")
	command.MarkFlagsMutuallyExclusive("link", "listen")
	return command
}

// webFlags are those of the commands that serve the page.
type webFlags struct {
	address string
	noOpen  bool
}

func (f *webFlags) addNoOpen(command *cobra.Command) {
	command.Flags().BoolVar(&f.noOpen, "no-open", false, "print the page's link, and open no browser")
}

func (f *webFlags) listen(h *home.Home) (*web.Site, error) {
	site, err := web.Listen(h.Path, f.address)
	if errors.Is(err, web.ErrNotLoopback) {
		return nil, console.UsageError{Err: err}
	} else if err == nil {
		h.OnClose(site.Close)
	}
	return site, err
}

// serve prints a link to out, and another for each line of standard input, and serves the page until ctx ends.
func (f *webFlags) serve(ctx context.Context, site *web.Site, out io.Writer, options web.Options) error {
	link, err := printLink(out, site.Entrance)
	if err != nil {
		return err
	}
	if console.IsTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "That link works once. Press Enter for another, or Ctrl-C to stop.")
	}
	if !f.noOpen {
		if err := site.OpenInBrowser(link); err != nil {
			console.Warn(fmt.Sprintf("no browser could be started (%v); open the link yourself", err))
		}
	}
	signal.Ignore(syscall.SIGTTIN) // or reading the terminal would stop an amux that runs in the background
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if _, err := printLink(out, site.Entrance); err != nil {
				console.Warn(err.Error())
			}
		}
	}()
	return site.Serve(ctx, options)
}

func printLink(out io.Writer, entrance web.Entrance) (string, error) {
	link, err := entrance.Link()
	if err == nil {
		_, err = fmt.Fprintln(out, link)
	}
	return link, err
}
