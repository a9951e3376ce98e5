package slack

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"amux/bridge/bot"
	"amux/runtime/consent"
	"amux/skills"
	standin "amux/testdata/standin/slack"
)

func TestTextReadsAsItWasTyped(t *testing.T) {
	for _, c := range []struct {
		text, want       string
		others, confirms bool
	}{
		{"<@UAMUX> publish", "publish", false, true},
		{"<@UAMUX|amux> 确认发布", "确认发布", false, true},
		{"<@UAMUX2> publish", "@UAMUX2 publish", true, false},
		{"<!here> <!subteam^S1|@dba>", "@here @dba", true, false},
		{"&lt;@UALICE&gt; &amp;lt;", "<@UALICE> &lt;", false, false},
		{"&gt; publish", "> publish", false, false},
		{"~publish~", "(struck out: publish)", false, false},
		{"*~publish~*", "*(struck out: publish)*", false, false},
		{"cp ~/a ~/b `x ~y~`", "cp ~/a ~/b `x ~y~`", false, false},
		{"<http://a.example|a.example> <https://b.example?x&amp;y> <mailto:c@d.example|c@d.example>", "a.example https://b.example?x&y c@d.example", false, false},
		{"<https://a.example|this> in <#C1|ops>", "[this](https://a.example) in #ops", false, false},
	} {
		got := readText(c.text, "UAMUX")
		confirms := !got.mentionsOthers && consent.Classify(got.words, skills.Ref{}) == consent.Publish
		if got.words != c.want || got.mentionsOthers != c.others || confirms != c.confirms {
			t.Errorf("%s reads as %+v, and confirms: %t", c.text, got, confirms)
		}
	}
}

func TestTimestampsKeepEveryDigit(t *testing.T) {
	for ts, want := range map[timestamp]time.Time{
		"1798287141.000001": time.UnixMicro(1798287141_000001), "1798287141.5": time.UnixMilli(1798287141_500),
		"": {}, "soon": {}, "-1.0": {}, "1.x": {}, "1e99": {},
	} {
		if got := ts.time(); !got.Equal(want) {
			t.Errorf("%q is %v, want %v", ts, got, want)
		}
	}
}

var awkward = rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{
	"\n", "a", "锁", "🔒", "&", "<", "@", "!", "here", "```", "\t", strings.Repeat("line\n", 300), strings.Repeat("x", 1000),
})), func(parts []string) string { return strings.Join(parts, "") })

func TestADiffIsDrawnWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		diff, shown := awkward.Draw(t, "diff"), ""
		for _, piece := range new(platform).SplitDiff(diff) {
			blocks := draw(bot.Card{Title: "Preview: local/dba (1/2)", Parts: []bot.Part{{Style: bot.Diff, Text: piece}}})
			if blocks == nil {
				if longLine := len(split(diff, maxSection, length)) > 1; !longLine {
					t.Fatalf("a short diff was refused")
				}
				return
			}
			var drawn []struct {
				Elements []struct{ Elements []struct{ Text string } }
			}
			encoded, _ := json.Marshal(blocks[1:])
			if err := json.Unmarshal(encoded, &drawn); err != nil {
				t.Fatal(err)
			}
			for _, block := range drawn {
				text := block.Elements[0].Elements[0].Text
				if shown += text; text == "" || length(text) > maxSection {
					t.Fatalf("a block has %d characters", length(text))
				}
			}
		}
		if shown != diff {
			t.Fatalf("it is shown as %q", shown)
		}
	})
}

func TestNoMentionSurvivesEscaping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkward.Draw(t, "text")
		escaped := escapeMentions(text)
		if strings.Contains(escaped, "<@") || strings.Contains(escaped, "<!here") || new(platform).Verbatim(text) && escaped != text {
			t.Fatalf("it is escaped as %q", escaped)
		}
	})
}

func TestADamagedMessageBecomesNothingElse(t *testing.T) {
	const whole = `{"event": {"type": "message", "channel": "D1", "ts": "1.2", "user": "UALICE", "text": "hi", "files": [{}], "message": {}}, "actions": [{}]}`
	p := &platform{}
	p.self.UserID = "UAMUX"
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(whole)).Draw(t, "from")
		to := rapid.IntRange(from, len(whole)).Draw(t, "to")
		damaged := whole[:from] + rapid.SampledFrom([]string{"", "null", "7", "[]", "{}", `"`}).Draw(t, "filler") + whole[to:]
		if r := p.Parse([]byte(damaged)); r.Kind == bot.Click || r.Kind == bot.Recall || !strings.Contains(damaged, r.From) {
			t.Fatalf("%s gave %+v", damaged, r)
		}
	})
}

// Left to itself, the SDK redials such a server hundreds of times a second.
func TestADisabledLinkIsRedialledWithPauses(t *testing.T) {
	server := standin.Start()
	defer server.Close()
	server.Set(func(to *standin.Settings) { to.Disabled = true })
	t.Setenv("BOT", standin.BotToken)
	t.Setenv("APP", standin.AppToken)
	api, err := newClient(Config{BaseURL: server.URL, BotTokenEnv: "BOT", AppTokenEnv: "APP"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	began, stopped := time.Now(), make(chan error)
	go func() { stopped <- (&platform{api: api, log: zerolog.Nop()}).Listen(ctx, nil) }()
	for changed := server.Changed(); len(server.Calls()) < 3; changed = server.Changed() {
		<-changed
	}
	const shortestTwoPauses = 600 * time.Millisecond
	if took := time.Since(began); took < shortestTwoPauses {
		t.Errorf("three connections in %v", took)
	}
	stop()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}
