// Run opens the web page of a throw-away home of samples, until Ctrl-C. Its argument is the amux to use.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"amux/bridge/web"
	"amux/testdata/demo"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: run AMUX")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(amux string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	amux, err := filepath.Abs(amux)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "amux-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("Making a throw-away home. It has no model: its experts, history, tests, usage and answers are all samples.")
	d, err := demo.Start(ctx, amux, dir, os.Environ())
	if err != nil {
		return err
	}
	defer d.Close()
	entrance := web.EntranceOf(d.Home)
	link, err := entrance.Link()
	if err != nil {
		return err
	}
	fmt.Printf("%s\nThat link works once. Press Enter for another, or Ctrl-C to stop and remove the home.\n", link)
	if err := entrance.OpenInBrowser(link); err != nil {
		fmt.Printf("No browser could be started (%v), so open the link yourself.\n", err)
	}
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if link, err := entrance.Link(); err == nil {
				fmt.Println(link)
			}
		}
	}()
	<-ctx.Done()
	return nil
}
