package feishu

import (
	"strings"
	"testing"
)

func TestEveryPartOfACardIsReadOrNamed(t *testing.T) {
	for card, want := range map[string]string{
		`{"body": {"elements": [{"tag": "markdown", "content": "告警", "i18n_content": {"ja_jp": "古い"}}]},
		  "header": {"title": {"content": "P0"}, "text_tag_list": [{"tag": "text_tag", "text": {"content": "Open"}}]}}`: "P0\nOpen\n告警",
		`{"elements": [], "i18n_header": {"en_us": {"title": {"content": "Disk"}}},
		  "i18n_elements": {"zh_cn": [], "ko_kr": [{"tag": "div", "text": {"i18n": {"ko_kr": "Full"}}}]}}`: "Disk\nFull",
		`{"title": "Outline", "elements": [[{"tag": "text", "text": "See"}, {"tag": "a", "text": "it", "href": "https://a.example"}]]}`: "Outline\n" +
			"See\n[it](https://a.example)",
		`{"tag": "collapsible_panel", "header": {"title": {"content": "More"}}, "elements": [{"tag": "hr"},
		  {"tag": "person", "user_id": "ou_a"}, {"tag": "person_list", "persons": [{"id": "ou_b"}, {"id": "ou_c"}]}]}`: "More\n" +
			"(person: ou_a)\n(people: ou_b, ou_c)",
		`{"tag": "form", "elements": [{"tag": "input", "label": {"content": "Cause"}, "default_value": "Logs"},
		  {"tag": "checker", "checked": true, "text": {"content": "Paged"}}, {"tag": "date_picker", "initial_date": "2026-03-04"},
		  {"tag": "select_static", "initial_option": "P1", "options": [{"text": {"content": "P1"}}]}]}`: "Cause\nLogs\n" +
			"[x] Paged\n2026-03-04\nP1\n(chosen: P1)",
		`{"tag": "button", "text": {"content": "Runbook"},
		  "behaviors": [{"type": "callback"}, {"type": "open_url", "default_url": "https://b.example"}]}`: "(button: Runbook https://b.example)",
		`{"tag": "table", "columns": [{"name": "a.b", "data_type": "date"}, {"name": "s", "display_name": "Level"}],
		  "rows": [{"a.b": 1699341315000, "s": [{"text": "S2", "color": "blue"}]}]}`: "| a.b | Level |\n| 2023-11-07T07:15:15Z | S2 |",
		`{"elements": [{"tag": "audio", "file_key": "k"}]}`: `a part of a card, of the type "audio"`,
	} {
		said, err := parseContent(cardType, card)
		for _, unread := range said.unread {
			said.shown += unread.Error()
		}
		if err != nil || said.shown != want {
			t.Errorf("%s is read as %q, %v; want %q", card, said.shown, err, want)
		}
	}
}

// Feishu sends a file with a caption, and several files at once, as rich text.
func TestRichTextHasItsFiles(t *testing.T) {
	const files = `"files": [{"file_key": "a", "file_name": "stock.xlsx", "is_folder": false}, {"file_key": "b", "file_name": "old", "is_folder": true}]`
	for post, text := range map[string]string{
		`{"title": "", "content": [[]], "content_v2": [[]], ` + files + `}`:                                                             "",
		`{"content": [[{"tag": "text", "text": "Look."}, {"tag": "file", "file_key": "a", "file_name": "stock.xlsx"}]], ` + files + `}`: "Look.",
		`{"zh_cn": {"content": [[{"tag": "text", "text": "Look."}]]}, ` + files + `}`:                                                   "Look.",
	} {
		said, err := parseContent("post", post)
		if err != nil || said.text != text || len(said.files) != 1 || said.files[0] != (file{Key: "a", Name: "stock.xlsx"}) ||
			len(said.unread) != 1 || !strings.Contains(said.unread[0].Error(), `folder "old"`) {
			t.Errorf("%s is read as %+v, %v", post, said, err)
		}
	}
}

func TestAVoiceMessageHasItsTranscript(t *testing.T) {
	said, err := parseContent("audio", `{"file_key": "a", "duration": 2000, "speech_to_text": "发布"}`)
	if err != nil || said.text != "" || !strings.HasSuffix(said.shown, "发布") || said.unread != nil || !said.files[0].recording {
		t.Errorf("it is read as %+v, %v", said, err)
	}
}
