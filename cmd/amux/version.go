package main

import (
	"cmp"
	"runtime/debug"
)

// stamp is set by the Makefile.
var stamp string

var version = cmp.Or(stamp, moduleVersion(), "dev")

// moduleVersion is what go build and go install record: a tag, or else a commit.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}
