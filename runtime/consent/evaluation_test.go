package consent

import (
	"strings"
	"testing"
	"time"

	"amux/runtime/turn"
)

func TestRequestsToEvaluate(t *testing.T) {
	requests := []string{
		"Evaluate the changes.", "Test the change.", "test it", "Verify the changes", "Compare old and new versions.", "evaluate",
		"@amux can you test the new version?", "Please run an A/B comparison 🙏", "A/B test it first", "Re-evaluate it.",
		"Make it stricter and evaluate the change.", "Tell it to be brief, then compare it with the published one.",
		"Don't publish yet, test it first.", "Before publishing, verify this patch on two SQL cases.", "ＥＶＡＬＵＡＴＥ ＩＴ",
		"Evaluate the changes: one easy case and one hard one.", "Evaluate local/reviewer.", "Compare the two versions",
		"对比一下新旧版本", "评估一下", "测试一下这个改动", "帮我验证一下修改", "请评估这次修改的效果", "先别发布，测一下", "改完后对比一下",
		"让它更严格，然后评估一下", "做个 A/B 测试", "能不能测试一下新版本？", "用两个例子对比一下新旧版本", "评估一下改动。",
		"Verify that the change works.", "Test whether the new version is better", "How does the new version compare to the old one?",
		"Run a quick test", "I'd like an evaluation of this change", "Evaluate the reviewer", "Evaluate the changes you made", "Test it thoroughly",
		"@amux: evaluate the changes", "Looks good but test it first", "Don't publish but test it", "We should test this change", "Evaluate it once more",
		"验证一下这次的改动", "和旧版本对比一下", "新旧版本对比一下", "对比一下修改前后的效果", "验证一下是否有效", "請評估這個修改", "帮我 evaluate 一下",
		"评估一下改动但先别发布", "对比一下新旧版本看看有没有区别",
		strings.Repeat("Some pasted text. ", 2000) + "Evaluate the changes.",
	}
	others := []string{
		"", "Optimize local/reviewer.", "Make it check test coverage.", "Don't evaluate it.", "No need to test the change.",
		"Make it verify the changes that it reviews.", "Tell it to read the diff and test the changes.", "Test coverage matters more.",
		"It should compare old and new versions.", "Add a rule: test the changes.", `Add "Evaluate the changes." to the prompt.`,
		"Add these:\n- read the diff\n- test it", "Did you test it?", "How do I evaluate the changes?", "Compare SQL plans.",
		"Do not publish and test it.", "confirm test", "publish", "> Evaluate the changes.", "I already tested it.",
		"优化一下", "让它检查测试覆盖率", "不要评估", "不用测试了", "别对比了", "让它验证输入", "测试覆盖率更重要", "确认测试", "加一条：评估一下改动",
		"告诉它先读代码，测试一下改动", "比较严格",
		"Have it read the diff and test the change.", "I'll read it and test it.", "No need to evaluate, test, or compare", "Test the update logic.",
		"Create an expert that can review and test the changes", "Tell it to skip style but test the changes.", "Test it on Friday myself", "Test it only if I ask",
		"验证改动的步骤要写进提示词", "测试改动不需要", "用不着测试", "测试效果不好", "加一条规则，验证是否为空", "我自己测试一下",
	}
	for want, texts := range map[bool][]string{true: requests, false: others} {
		for _, text := range texts {
			if got := requestsEvaluation(text); got != want {
				t.Errorf("requestsEvaluation(%.80q) = %t", text, got)
			}
		}
	}
}

func TestAPlanAndAPreviewAreConfirmedApart(t *testing.T) {
	posted := time.Unix(10, 0)
	change := Change{Tree: "a"}
	state := State{Shown: Shown{ID: "p", At: posted}, Plan: Plan{ID: "plan", Change: change, Terms: "terms", At: posted}}
	say := func(s State, text string, at int64) Binding {
		return s.Bind(turn.Message{Sender: turn.Sender{Role: turn.Owner}, Text: text, Written: time.Unix(at, 0)})
	}
	for text, want := range map[string][2]bool{
		"confirm test": {true, false}, "好的，确认测试。": {true, false}, "publish": {false, true},
		"approve": {}, "Test it.": {}, "confirm test and publish": {}, "confirm test?": {},
	} {
		b := say(state, text, 11)
		if got := [2]bool{state.Allows(b, change, "terms"), state.Confirms(b, Explicit)}; got != want {
			t.Errorf("%q allows the test, and publication: %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"confirm test", "Test it.", "approve"} {
		if state.Confirms(say(state, text, 11), AnyLaterTurn) {
			t.Errorf("%q publishes under the looser rule", text)
		}
	}
	yes := say(state, "confirm test", 11)
	if state.Allows(yes, Change{Tree: "b"}, "terms") || state.Allows(yes, change, "other terms") {
		t.Error("a confirmation passes to another plan")
	}
	for about, want := range map[turn.PreviewID]bool{"plan": true, "p": true, "an earlier plan": false} {
		b := state.Bind(turn.Message{Sender: turn.Sender{Role: turn.Owner}, Text: "confirm test", Written: time.Unix(11, 0), About: about})
		if got := state.Allows(b, change, "terms"); got != want {
			t.Errorf("a confirmation that quotes %q allows the test: %t", about, got)
		}
	}
	if state.Allows(say(state, "confirm test", 9), change, "terms") || state.Allows(say(State{}, "confirm test", 11), change, "terms") {
		t.Error("a plan is confirmed by a message that came before it")
	}
}
