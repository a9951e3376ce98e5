package main

import (
	"testing"
	"time"

	"amux/testdata/harness"
)

// BenchmarkWorkersUnderCuts runs one Task an operation on 8 workers, while every
// connection is cut twice a second. The Session that asks is on a worker too.
// Its full size is -benchtime 1000x.
func BenchmarkWorkersUnderCuts(b *testing.B) {
	fleet := harness.NewFleet(b, 8, "any")
	stop := fleet.CutEvery(500 * time.Millisecond)
	b.ResetTimer()
	fleet.RunTasks(b.N, 32)
	b.ReportMetric(float64(stop()), "cuts")
	b.ReportMetric(fleet.HubMB(), "hub-MB")
}

// BenchmarkWorkersTurn is a turn of a running Session, from the message to its done.
func BenchmarkWorkersTurn(b *testing.B) {
	for _, place := range []struct{ name, worker string }{{"local", ""}, {"remote", "w0"}} {
		b.Run(place.name, func(b *testing.B) {
			fleet := harness.NewFleet(b, 1, place.worker)
			fleet.Turn("main")
			for b.Loop() {
				fleet.Turn("main")
			}
		})
	}
}

// BenchmarkWorkersMemory is the hub's memory with 50 workers: once they are
// online, and the most that it has after an operation, which is 100 Tasks.
func BenchmarkWorkersMemory(b *testing.B) {
	fleet := harness.NewFleet(b, 50, "")
	idle, busy := fleet.HubMB(), 0.0
	for b.Loop() {
		fleet.RunTasks(100, 50)
		busy = max(busy, fleet.HubMB())
	}
	b.ReportMetric(idle, "idle-MB")
	b.ReportMetric(busy, "busy-MB")
}
