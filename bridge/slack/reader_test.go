package slack

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const shownMessage = `{"bot_id": "B1", "blocks": [
	{"type": "header", "text": {"type": "plain_text", "text": "Deploy <failed>"}},
	{"type": "divider"},
	{"type": "section", "fields": [{"type": "mrkdwn", "text": "a &amp; b"}, {"type": "mrkdwn", "text": "<https://a.example|log>"}]},
	{"type": "context", "elements": [{"type": "plain_text", "text": "by CI"}]},
	{"type": "rich_text", "elements": [{"type": "rich_text_list", "style": "ordered", "elements": [
		{"type": "rich_text_section", "elements": [{"type": "user", "user_id": "U1"}, {"type": "text", "text": " ", "style": {"bold": true}},
			{"type": "text", "text": "old", "style": {"strike": true}}, {"type": "link", "url": "https://b.example"}]}]}]},
	{"type": "data_visualization", "title": "Errors", "chart": {"type": "pie", "segments": [{"label": "db", "value": 7}]}},
	{"type": "not_yet_invented", "text": "New words"},
	{"type": "call"}],
	"attachments": [{"fallback": "Only this", "ts": 17}, {"fallback": "Not this", "fields": [{"title": "Count", "value": 3}]}]}`

func readJSON(t *testing.T, encoded string) (shown string, unread []error) {
	var m message
	_ = json.Unmarshal([]byte(encoded), &m) // as Parse does
	c := (&reader{platform: &platform{}}).read(t.Context(), m)
	return strings.Join(c.Beside, "\n"), c.Unread
}

func TestEveryBlockIsReadOrNamed(t *testing.T) {
	const want = "Deploy <failed>\na & b\n[log](https://a.example)\nby CI\n1. @U1 (struck out: old)https://b.example\n" +
		"Errors\ndb: 7\nNew words\nOnly this\nCount: 3"
	if got, unread := readJSON(t, shownMessage); got != want || len(unread) != 1 || !strings.Contains(unread[0].Error(), "call") {
		t.Errorf("got %q, without %v", got, unread)
	}
}

func TestAValueOfTheWrongTypeCostsOnlyItsBlock(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		key := rapid.SampledFrom([]string{"text", "elements", "fields", "rows", "style", "slack_file", "indent"}).Draw(rt, "key")
		kind := rapid.SampledFrom([]string{"section", "table", "rich_text_list", "rich_text_quote", "text", "button"}).Draw(rt, "kind")
		value := rapid.SampledFrom([]string{"null", "-7", "[]", "[null]", "[[null, 1]]", "{}", `"x"`, "true"}).Draw(rt, "value")
		got, _ := readJSON(t, `{"blocks": [{"type": "`+kind+`", "`+key+`": `+value+`}, {"type": "markdown", "text": "Kept"}]}`)
		if !strings.HasSuffix(got, "Kept") {
			rt.Fatalf("got %q", got)
		}
	})
}
