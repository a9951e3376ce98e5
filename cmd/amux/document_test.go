package main

import (
	"bytes"
	"testing"

	"amux/testdata/harness"
)

// BenchmarkAttachment is a turn that brings a text file of 20 MiB in JSON lines, and what that adds
// to the hub's peak memory. Run it with -benchtime 1x.
func BenchmarkAttachment(b *testing.B) {
	data := bytes.Repeat([]byte("screws,40,brass\n"), 20<<20/16)
	for _, place := range []struct{ name, worker string }{{"local", ""}, {"remote", "w0"}} {
		b.Run(place.name, func(b *testing.B) {
			fleet := harness.NewFleet(b, 1, place.worker)
			fleet.Turn("main")
			before := fleet.HubPeakMB()
			for b.Loop() {
				fleet.TurnWithFile("main", "stock.csv", data)
			}
			b.ReportMetric(fleet.HubPeakMB()-before, "added-MB")
		})
	}
}
