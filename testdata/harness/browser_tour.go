//go:build web

package harness

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/chromedp/chromedp"

	"amux/bridge/web"
	"amux/testdata/demo"
)

func init() {
	register("demo", 0, func(s *script, _ []string) {
		d, err := demo.Start(context.Background(), s.Getenv("AMUX"), s.MkAbs("demo"), s.environ())
		s.Check(err)
		s.onEnd(d.Close)
		link, err := web.EntranceOf(d.Home).Link()
		s.Check(err)
		s.Setenv("link", link)
	})
}

// particulars are the parts of a path that tell apart pages of one kind.
var particulars = regexp.MustCompile(`^(/\w+/(?:local|builtin|skills))/[^/]+|/[0-9a-f-]{36}$|/\d+`)

// faultsOfPage lists what is wrong with the layout: a page that scrolls sideways, and controls that have no name.
const faultsOfPage = `[
	...document.documentElement.scrollWidth > innerWidth ? ["it is wider than the screen"] : [],
	...document.querySelector("h1") && !document.querySelector(".empty > [role=alert]") ? [] : ["it has no heading, or shows an error"],
	...[...document.querySelectorAll("a, button, input:not([type=hidden]), select, textarea")]
		.filter((e) => !(e.textContent.trim() && !e.matches("textarea, select")) && !e.ariaLabel && !e.labels?.length)
		.map((e) => "this has no name: " + e.outerHTML)]`

// tour follows links from the page that is open to one page of each kind, and looks at each in both themes and at a phone's width.
// It prints the kinds.
func (s *script) tour(t Tab) {
	start, err := await[string](t, "location.href")
	s.Check(err)
	language, err := await[string](t, "document.documentElement.lang")
	s.Check(err)
	seen := map[string]bool{}
	for waiting := []string{start}; len(waiting) > 0; waiting = waiting[1:] {
		address, err := url.Parse(waiting[0])
		s.Check(err)
		kind := particulars.ReplaceAllString(address.Path, "$1/*")
		if view := address.Query().Get("view"); view != "" {
			kind += "/" + view
		}
		if seen[kind] {
			continue
		}
		seen[kind] = true
		fmt.Fprintln(s.Stdout(), kind)
		address.Fragment = ""
		s.Check(t.Open(address.String()))
		for _, look := range []struct {
			name, theme   string
			width, height int64
		}{{"phone", "light", 375, 740}, {"dark", "dark", 1440, 900}, {"light", "light", 1440, 900}} {
			s.Check(t.look(look.theme, look.width, look.height))
			faults, err := await[[]string](t, faultsOfPage)
			if s.Check(err); len(faults) > 0 {
				s.t.Errorf("%s, %s: %q", address.Path, look.name, faults)
			}
			name := strings.NewReplacer("/", "-", "*", "x").Replace(language + kind + "-" + look.name)
			s.Check(t.shoot(name, chromedp.FullScreenshot(100)))
		}
		links, err := await[[]string](t, `[...document.querySelectorAll("a[href^='/']")].map((a) => location.origin + a.getAttribute("href"))`)
		s.Check(err)
		waiting = append(waiting, links...)
	}
}
