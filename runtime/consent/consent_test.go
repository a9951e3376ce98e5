package consent

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"amux/runtime/turn"
	"amux/skills"
)

var confirmations = []string{
	"publish", "Publish!", "Confirm publication.", "LGTM, ship it", "PUBLISH IT 🚀", "ｐｕｂｌｉｓｈ", "@amux publish",
	"Yes, please publish the changes. Thanks!", "Looks good to me — go ahead and publish", "let’s publish", "lets publish", "OK, let us publish it", "👍🏽 publish\r\n",
	"I confirm the publication", "approved, publish", "确认发布", "好的，发布吧", "@amux 确认发布！", "@AMUX确认发布", "可以发布了", "没问题，发布~", "请发布，谢谢", "確認發佈",
	"Confirm and publish", "Great work, publish it. Thanks a lot!", "That's perfect, ship the change", "publish it then", "publish :rocket:",
	"确认并发布", "没问题了，发布吧", "确认无误，发布这次修改", "沒問題，請發佈，謝謝", "确认发布[赞]", "[THUMBSUP] publish", "确认发布@amux",
	"就这样，发吧", "没问题，上线", "沒問題，上線吧", "publish ✔️", "@amux: publish",
	"publish :white_check_mark:", ":+1::skin-tone-4: publish :pray::skin-tone-2:", "*publish*", "*确认发布* :ok_hand:",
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
			"@alice please confirm publication", "@amux @alice publish", "@小助手取消 发布", "@all publish", "@amux-bot publish", "@amux.dev publish", "publish @",
			"publish ⏳", "publish 🙈", "publish ⚠️", "publish 👀", "publish 🏽", "publish REF", "publish local/dba", "上线了", "别上线", "发", "发吧？",
			"publish :skin-tone-2:", "publish :-1::skin-tone-2:", "publish :x:", "publish [pray]", "*don't* publish", "*publish*?",
			"*~publish~*", "_publish_", "publish*", "* publish", "pub*li*sh", ":white_check_mark:",
			strings.Repeat("publish ", 1000),
		},
	} {
		for _, text := range texts {
			if got := Classify(text, skills.Ref{}); got != want {
				t.Errorf("Classify(%.40q) = %d, want %d", text, got, want)
			}
		}
	}
}

// waiting has a preview of local/dba and a plan on show.
var waiting = State{
	Shown: Shown{ID: "p", Target: skills.Ref{Namespace: skills.Local, Name: "dba"}, At: time.Unix(10, 0)},
	Plan:  Plan{ID: "p", Terms: "terms", At: time.Unix(10, 0)},
}

// grants reports whether an owner's message publishes, confirms the plan or asks for an evaluation.
func grants(m turn.Message, rule Rule) bool {
	m.Sender.Role, m.Written = turn.Owner, time.Unix(11, 0)
	b := waiting.Bind(m)
	return waiting.Confirms(b, rule) || waiting.Allows(b, Change{}, "terms") || b.Evaluate
}

func TestOnlyTheShownTargetMayBeNamed(t *testing.T) {
	for text, want := range map[string]bool{
		"publish local/dba": true, "Publish local/DBA, thanks.": true, "发布 local/dba": true, "ship local/dba": true,
		"publish local/scribe": false, "publish local/dba-ok": false, "publish builtin/dba": false, "local/dba": false, "publish xlocal/dba": false,
	} {
		if got := grants(turn.Message{Text: text}, Explicit); got != want {
			t.Errorf("%q confirms: %t", text, got)
		}
	}
}

func TestAMessageThatMentionsOthersGrantsNothing(t *testing.T) {
	for _, rule := range []Rule{Explicit, AnyLaterTurn} {
		for _, text := range []string{"publish", "confirm test", "Evaluate the change.", "@amux test it on `@Override`", "Test it with bob@example.com"} {
			if !grants(turn.Message{Text: text}, rule) {
				t.Errorf("%s: %q grants nothing", rule, text)
			}
			for _, m := range []turn.Message{{Text: text, MentionsOthers: true}, {Text: text + "\ncc: @alice"}, {Text: "＠张三 " + text}} {
				if grants(m, rule) {
					t.Errorf("%s: %+v grants something", rule, m)
				}
			}
		}
	}
}

func TestNothingOffTheListsSurvivesInAConfirmation(t *testing.T) {
	word := rapid.OneOf(
		rapid.SampledFrom([]string{"not", "don't", "if", "later", "?", "but", "wait", "不", "别", "吗", "如果", "再", "取消"}),
		rapid.StringMatching(`[a-z]{0,4}(zq|qx)[a-z]{0,4}`), // no word of the vocabulary has these pairs
	)
	colleague := rapid.StringMatching(`@([b-z][a-z0-9_]{0,8}|amux[a-z0-9_]{1,3}|\p{Han}{1,4})`)
	symbol := rapid.Map(rapid.RuneFrom(nil, unicode.So, unicode.Sk), func(r rune) string { return string(r) }).
		Filter(func(s string) bool { return !strings.ContainsAny(s, approvingEmoji+"^`") && fold(s) == s })
	rapid.Check(t, func(t *rapid.T) {
		text, added := rapid.SampledFrom(append(confirmations, "confirm test", "确认测试")).Draw(t, "confirmation"), rapid.OneOf(word, colleague, symbol)
		if rapid.Bool().Draw(t, "request") { // which may hold other words
			text, added = rapid.SampledFrom([]string{"Test the change.", "evaluate it with care", "评估一下改动"}).Draw(t, "text"), rapid.OneOf(colleague, symbol)
		}
		words := strings.Fields(text)
		spoiled := strings.Join(slices.Insert(words, rapid.IntRange(0, len(words)).Draw(t, "at"), added.Draw(t, "added")), " ")
		if !grants(turn.Message{Text: text}, Explicit) || grants(turn.Message{Text: spoiled}, Explicit) {
			t.Fatalf("%q should grant something, and %q nothing", text, spoiled)
		}
	})
}

// However messages queue up behind previews, one confirms only the preview that
// was whole on the screen when it was written, and only while that is the shown one.
func TestAConfirmationNeverPassesToAnotherPreview(t *testing.T) {
	type queued struct {
		binding Binding
		means   turn.PreviewID
	}
	rapid.Check(t, func(t *rapid.T) {
		var (
			state    State
			onScreen turn.PreviewID
			queue    []queued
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
				w := queued{binding: state.Bind(m)}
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

func TestWhereACodeIsNeededOnlyABoundMessageConfirms(t *testing.T) {
	at := time.Now()
	s := State{Shown: Shown{ID: "preview", At: at}, Plan: Plan{ID: "plan", Terms: "terms", At: at}}
	bind := func(text string, about turn.PreviewID) Binding {
		return s.Bind(turn.Message{
			Conversation: turn.Conversation{ConfirmsByCode: true}, Sender: turn.Sender{Role: turn.Owner},
			Text: text, About: about, Written: at.Add(time.Second),
		})
	}
	for _, rule := range []Rule{Explicit, AnyLaterTurn} {
		if s.Confirms(bind("publish", ""), rule) || s.Confirms(bind("publish", "plan"), rule) || !s.Confirms(bind("publish", "preview"), rule) {
			t.Errorf("under %s, a preview is not confirmed by its own code alone", rule)
		}
	}
	if s.Allows(bind("confirm test", ""), Change{}, "terms") || !s.Allows(bind("confirm test", "plan"), Change{}, "terms") {
		t.Error("a plan is not confirmed by its code alone")
	}
}

func TestAPreviewCanBeConfirmedAfterTheClockIsSetBack(t *testing.T) {
	started := time.Now()
	for _, c := range []struct {
		name                  string
		shown, ahead, written time.Duration // after the start
		confirms              bool
	}{
		{"this machine's clock was ahead", 24 * time.Hour, 0, time.Second, true},
		{"written before the start", 24 * time.Hour, 0, -time.Second, false},
		{"the chat's clock is ahead, and it was written before the diff", 50 * time.Minute, time.Hour, 40 * time.Minute, false},
		{"the chat's clock is ahead, and it was written after the diff", 50 * time.Minute, time.Hour, 55 * time.Minute, true},
	} {
		state := State{Shown: Shown{ID: "p", At: started.Add(c.shown)}, Ahead: c.ahead}.Loaded(started)
		binding := state.Bind(turn.Message{Sender: turn.Sender{Role: turn.Owner}, Text: "publish", Written: started.Add(c.written)})
		if got := state.Saw(binding); got != c.confirms {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
