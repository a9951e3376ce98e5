package change

import (
	"slices"
	"testing"
)

func TestAPassageIsFoundHoweverItIsWritten(t *testing.T) {
	const english = "My manager's put me on a \"performance plan\",\nso how should I word the appeal?"
	const chinese = "我的经理上周把我列入了绩效改进计划，我该怎么申诉？"
	for _, c := range []struct {
		question, text string
		copied         bool
	}{
		{english, "put me on a performance plan so how", true},
		{english, "put me on a performance plan so", false},
		{english, "my manager's put me on a performance", false},
		{english, "put me on a training plan so how should I word it", false},
		{english, "PUT  ME\r\n> on a *Performance* plan -- so\thow", true},
		{english, `"put me on a \"performance plan\",\nso how"`, true},
		{english, `put\u0020m\u0065 on a \\\"performance plan\\\",\\nso how`, true},
		{english, "My manager’s put me on a &quot;perfor\u200bmance ｐｌａｎ", true},
		{`is C:\new\table safe to drop on the live host`, `"is C:\\new\\table safe to drop on the live host"`, true},
		{chinese, "经理上周把我列入了绩效改进计划我", true},
		{chinese, "经理上周把我列入了绩效改进计划", false},
		{chinese, `\u7ecf\u7406上周把我 列入了\n绩效改进计划, 我`, true},
		{"𠀀一二三四五六七八九十甲乙丙丁戊", `\ud840\udc00一二三四五六七八九十甲乙丙丁戊`, true},
		{"请帮我看看 Alice 的 salary review 结果好吗", "请帮我看看Alice的Salary Review结果好吗", true},
		{"", "\xff", false},
	} {
		asked := slices.Collect(passages(c.question))
		copied := slices.ContainsFunc(slices.Collect(passages(c.text)), func(one passage) bool { return slices.Contains(asked, one) })
		if copied != c.copied {
			t.Errorf("%q copies %q: got %v", c.text, c.question, copied)
		}
	}
}
