package acp

import (
	"testing"

	sdk "github.com/coder/acp-go-sdk"
)

func TestAMentionStaysWhereItWasTyped(t *testing.T) {
	text, old, next := sdk.TextBlock, sdk.ResourceLinkBlock("x.go", "file:///a/x.go"), sdk.ResourceLinkBlock("x.go", "file:///b/`x.go")
	for want, blocks := range map[string][]sdk.ContentBlock{
		"Move `file:///a/x.go` into `file:///b/%60x.go`.": {text("Move "), old, text(" into "), next, text(".")},
		"One.\nTwo. `file:///a/x.go`":                     {text("One."), text("Two."), old},
		"publish K7QM":                                    {text("publish K7QM"), old},
		"/use reviewer":                                   {old, text("/use reviewer")},
		"":                                                {old},
	} {
		if got := sentence(blocks); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
