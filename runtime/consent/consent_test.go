package consent

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"amux/runtime/turn"
)

var confirmations = []string{
	"publish", "Publish!", "Confirm publication.", "LGTM, ship it", "PUBLISH IT 🚀", "ｐｕｂｌｉｓｈ", "@amux publish",
	"Yes, please publish the changes. Thanks!", "Looks good to me — go ahead and publish", "let’s publish", "👍🏽 publish\r\n",
	"I confirm the publication", "approved, publish", "确认发布", "好的，发布吧", "@小助手 确认发布！", "@bot确认发布", "可以发布了", "没问题，发布~", "请发布，谢谢", "確認發佈",
	"Confirm and publish", "Great work, publish it. Thanks a lot!", "That's perfect, ship the change", "publish it then", "publish :rocket:",
	"确认并发布", "没问题了，发布吧", "确认无误，发布这次修改", "沒問題，請發佈，謝謝", "确认发布[赞]", "[THUMBSUP] publish", "确认发布@bot",
}

func TestClassify(t *testing.T) {
	for want, texts := range map[Answer][]string{
		Publish: confirmations,
		Approve: {"approve", "Approved.", "apply it", "OK, apply the patch", "批准"},
		Other: {
			"", "ok", "yes", "LGTM", "confirm", "确认", "好的", "👍", "apply", "ship",
			"No, don't publish.", "do not publish", "unpublish", "never publish", "先别发布", "不发布", "暂不发布", "@小助手不要 发布", "publish ❌",
			"publish?", "can you publish", "可以发布吗？", "可以发布吗", "发布了没", "发布了", "publish ❓",
			"publish after fixing the typo", "publish if tests pass", "publish tomorrow", "改完再发布", "等下发布",
			`"publish"`, "'publish'", "`publish`", "> publish", "“确认发布”", "「发布」", "~~publish~~", "he said publish",
			"publish and add a rule", "publish\nand make it shorter", "发布，然后加一条规则", "pub\u200blish", "publish bob@example.com",
			"可以发布对吧", "发布好了", "我发布", "then publish", "publish and", "❝publish❞", "publish [later]", "publish [No]", "@小助手先测试再 发布",
			strings.Repeat("publish ", 1000),
		},
	} {
		for _, text := range texts {
			if got := Classify(text); got != want {
				t.Errorf("Classify(%.40q) = %d, want %d", text, got, want)
			}
		}
	}
}

func TestAnyOtherWordSpoilsAConfirmation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Fields(rapid.SampledFrom(confirmations).Draw(t, "confirmation"))
		spoiler := rapid.SampledFrom([]string{"not", "don't", "if", "later", "?", "but", "wait", "不", "别", "吗", "如果", "再"}).Draw(t, "spoiler")
		at := rapid.IntRange(0, len(words)).Draw(t, "at")
		text := strings.Join(words[:at], " ") + " " + spoiler + " " + strings.Join(words[at:], " ")
		if got := Classify(text); got != Other {
			t.Fatalf("Classify(%q) = %d", text, got)
		}
	})
}

// However messages queue up behind previews, one confirms only the preview that
// was whole on the screen when it was written, and only while that is the shown one.
func TestAConfirmationNeverPassesToAnotherPreview(t *testing.T) {
	type waiting struct {
		binding Binding
		means   turn.PreviewID
	}
	rapid.Check(t, func(t *rapid.T) {
		var (
			state    State
			onScreen turn.PreviewID
			queue    []waiting
			now      = time.Unix(0, 0)
		)
		tick := func() time.Time { now = now.Add(time.Millisecond); return now }
		t.Repeat(map[string]func(*rapid.T){
			"begin to show": func(*rapid.T) {
				state.Shown, onScreen = Shown{ID: turn.PreviewID(fmt.Sprint(tick().UnixMilli()))}, ""
			},
			"finish showing": func(t *rapid.T) {
				if state.Shown.ID == "" || state.Shown.Delivered() {
					t.Skip()
				}
				state.Shown.At, onScreen = tick(), state.Shown.ID
			},
			"discard": func(*rapid.T) { state.Shown, onScreen = Shown{}, "" },
			"say": func(t *rapid.T) {
				m := turn.Message{
					Sender:  turn.Sender{Role: rapid.SampledFrom([]turn.Role{turn.Owner, turn.Member, turn.Bot}).Draw(t, "role")},
					Text:    rapid.SampledFrom([]string{"publish", "why?"}).Draw(t, "text"),
					About:   rapid.SampledFrom([]turn.PreviewID{"", onScreen, "an older one"}).Draw(t, "about"),
					Written: rapid.SampledFrom([]time.Time{tick(), time.Unix(0, 0)}).Draw(t, "written"),
				}
				w := waiting{binding: state.Bind(m)}
				if m.Sender.Role == turn.Owner && m.Text == "publish" && m.About != "an older one" && m.Written.Equal(now) {
					w.means = onScreen
				}
				queue = append(queue, w)
			},
			"": func(t *rapid.T) {
				for _, w := range queue {
					if got, want := state.Confirms(w.binding, Explicit), w.means != "" && w.means == onScreen; got != want {
						t.Fatalf("Confirms = %t for a message that meant %q, with %q shown", got, w.means, onScreen)
					}
				}
			},
		})
	})
}
