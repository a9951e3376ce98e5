package feishu

import (
	"cmp"
	"testing"

	"pgregory.net/rapid"

	"amux/runtime/consent"
	"amux/skills"
)

func TestOwnWords(t *testing.T) {
	mentions := []mention{
		{"@_user_1", "amux", person{"ou_self"}},
		{"@_user_10", "Li Lei", person{"ou_li"}},
	}
	for _, c := range []struct {
		kind, content, want string
		confirms            bool
	}{
		{"text", `{"text": "@_user_1 ask @_user_10"}`, "ask @Li Lei", false},
		{"text", `{"text": "@_user_1 确认发布"}`, "确认发布", true},
		{"post", `{"content": [[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " publish"}]]}`, "publish", true},
		{"post", `{"zh_cn": {"title": "", "content": [[{"tag": "at", "user_id": "ou_self"}, {"tag": "text", "text": "发布"}]]}}`, "发布", true},
		{"post", `{"content": [[{"tag": "text", "text": "old"}]], "content_v2": [[{"tag": "md", "text": "> publish"}]]}`, "> publish", false},
		{"post", `{"content_v2": [[{"tag": "md", "text": "<at user_id=\"ou_self\">amux</at> publish"}]]}`, "publish", true},
		{"post", `{"content_v2": [[{"tag": "md", "text": "<at user_id=\"all\">所有人</at> ask <at user_id=\"@_user_10\">Li</at>"}]]}`, "@all ask @Li Lei", false},
		{"post", `{"content_v2": [[{"tag": "md", "text": "` + "```<at user_id=\\\"all\\\"></at>```" + `"}]]}`, "```<at user_id=\"all\"></at>```", false},
		{"post", `{"content_v2": [[{"tag": "md", "text": "~~publish~~"}]]}`, "~~publish~~", false},
		{"post", `{"title": "Do not", "content": [[{"tag": "text", "text": "publish"}]]}`, "Do not\npublish", false},
		{"post", `{"content": [[{"tag": "code_block", "language": "GO", "text": "publish\n"}]]}`, "```go\npublish\n```", false},
		{"post", `{"content": [[{"tag": "text", "text": "publish", "style": ["lineThrough"]}]]}`, "(struck out: publish)", false},
	} {
		said, err := parseContent(c.kind, c.content)
		got := ownWords(said.text, mentions, "ou_self")
		if err != nil || got != c.want || (consent.Classify(got, skills.Ref{}) == consent.Publish) != c.confirms {
			t.Errorf("%s reads as %q, %v; want %q", c.content, got, err, c.want)
		}
	}
}

func TestContentIsReadOrRefused(t *testing.T) {
	const whole = `{"title": "t", "text": "x", "file_key": "k", "content": [[{"tag": "at", "user_id": "@_user_1", "style": ["bold"]}, {"tag": "img"}]]}`
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(whole)).Draw(t, "from")
		to := rapid.IntRange(from, len(whole)).Draw(t, "to")
		damaged := whole[:from] + rapid.SampledFrom([]string{"", "null", "7", "[]", "{}", `"`}).Draw(t, "filler") + whole[to:]
		said, err := parseContent(rapid.SampledFrom([]string{"text", "post", "file", "image", "audio", ""}).Draw(t, "kind"), damaged)
		if (err == nil) == said.isEmpty() {
			t.Fatalf("%s gave %v, %v", damaged, said, err)
		}
	})
}

func TestOnlyTheBotsOwnMentionIsIgnored(t *testing.T) {
	self := mention{"@_user_1", "amux", person{"ou_self"}}
	for _, c := range []struct {
		kind, content string
		listed        []mention // besides the bot
		want          bool
	}{
		{"text", `{"text": "@_user_1publish @_user_1, bob@example.com"}`, nil, false},
		{"post", `{"content": [[{"tag": "at", "user_id": "ou_self"}, {"tag": "text", "text": "publish"}]]}`, nil, false},
		{"post", `{"content_v2": [[{"tag": "md", "text": "<at user_id=\"ou_self\">amux</at>publish"}]]}`, nil, false},
		{"text", `{"text": "@_user_1 @_user_2 publish"}`, []mention{{"@_user_2", "amux", person{"ou_namesake"}}}, true},
		{"text", `{"text": "@_user_1 @_user_2 publish"}`, []mention{{Key: "@_user_2", Name: "A group"}}, true},
		{"text", `{"text": "@_user_1 publish"}`, []mention{{"@_user_2", "Li", person{"ou_li"}}}, true},
		{"text", `{"text": "@_user_1 @_user_10 publish"}`, nil, true},
		{"text", `{"text": "@_user_1 @_all publish"}`, nil, true},
		{"post", `{"title": "@_all", "content": [[{"tag": "text", "text": "publish"}]]}`, nil, true},
		{"post", `{"content": [[{"tag": "at", "user_id": "all"}, {"tag": "text", "text": "publish"}]]}`, nil, true},
		{"post", `{"content": [[{"tag": "at"}, {"tag": "text", "text": "publish"}]]}`, nil, true},
		{"post", `{"content_v2": [[{"tag": "md", "text": "<at user_id=\"ou_li\">Li</at> publish"}]]}`, nil, true},
		{"post", `{"content_v2": [[{"tag": "md", "text": "<at id=all></at> publish"}]]}`, nil, true},
		{"file", `{"file_key": "k"}`, []mention{{"@_user_2", "Li", person{"ou_li"}}}, true},
	} {
		said, err := parseContent(c.kind, c.content)
		if got := mentionsOthers(said.text, append(c.listed, self), "ou_self"); got != c.want || err != nil {
			t.Errorf("%s with %v: got %t, %v", c.content, c.listed, got, err)
		}
	}
	if !mentionsOthers("@_user_1 publish", []mention{{Key: "@_user_1"}}, "") {
		t.Error("a bot that does not know its own id took a mention for its own")
	}
}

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
