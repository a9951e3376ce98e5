package feishu

import (
	"cmp"
	"testing"
)

func TestAutolinksGiveWayToWhatWasTyped(t *testing.T) {
	for arrived, typed := range map[string]string{
		"/set local/a site [wiki.example.com/ops](http://wiki.example.com/ops)":   "/set local/a site wiki.example.com/ops",
		"[https://example.com](https://example.com/) [A.sh](http://a.sh)":         "https://example.com A.sh",
		"/follow local/a [git@example.com](mailto:git@example.com):ops/kit.git":   "/follow local/a git@example.com:ops/kit.git",
		"[example.com/值班_(夜)](http://example.com/%E5%80%BC%E7%8F%AD_(%E5%A4%9C))": "example.com/值班_(夜)",

		"see [runbook](https://example.com/runbook)": "",
		"[example.com](https://example.org)":         "",
		"```\n[a.sh](http://a.sh)\n```":              "",
	} {
		if got := withoutAutolinks(arrived); got != cmp.Or(typed, arrived) {
			t.Errorf("%q reads as %q", arrived, got)
		}
	}
}
