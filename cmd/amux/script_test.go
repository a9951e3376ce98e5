package main

import (
	"os"
	"testing"
	"time"

	"amux/cmd/amux/internal/home"
	"amux/testdata/harness"
)

func TestMain(m *testing.M) {
	harness.Main(m, func() {
		// A script that asserts how a push ended must not depend on how long it took.
		if patience, err := time.ParseDuration(os.Getenv("PUSH_PATIENCE")); err == nil {
			home.PushPatience = patience
		}
		main()
	})
}

func TestScripts(t *testing.T) { harness.Run(t, "../..") }
