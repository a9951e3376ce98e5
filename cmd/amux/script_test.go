package main

import (
	"testing"

	"amux/testdata/harness"
)

func TestMain(m *testing.M) { harness.Main(m, main) }

func TestScripts(t *testing.T) { harness.Run(t, "../..") }
