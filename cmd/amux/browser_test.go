//go:build web

package main

import (
	"fmt"
	"strings"
	"testing"

	"amux/bridge/web"
	"amux/testdata/harness"
)

func TestBrowser(t *testing.T) { harness.RunFolder(t, "../..", "browser") }

// BenchmarkLongDiff times the review of a 5,000-line diff of prose, from the request until Chromium has drawn it.
// Each of 2,500 lines has changed by a word.
func BenchmarkLongDiff(b *testing.B) {
	var before strings.Builder
	for n := range 2500 {
		fmt.Fprintf(&before, "Rule %d: before you answer, read the old migration to its end, and say which tables it locks and for how long.\n", n)
	}
	p := startWebPage(b, 1, 1, before.String())
	opened := before.String() + "Round 0.\n"
	p.previewPrompt(opened, strings.ReplaceAll(opened, "old", "new"))

	browser, stop := harness.StartBrowser(b)
	defer stop()
	tab, err := browser.NewTab()
	p.check(err)
	link, err := web.EntranceOf(p.home).Link()
	p.check(err)
	p.check(tab.Go(link))
	for _, layout := range []string{"Side by side", "Unified"} {
		b.Run(layout, func(b *testing.B) {
			p.check(tab.Click(layout))
			p.check(tab.Await(`document.querySelector(".switch [aria-pressed=true]").innerText == "` + layout + `"`))
			for b.Loop() {
				p.check(tab.Open(p.root + "/"))
			}
		})
	}
}
