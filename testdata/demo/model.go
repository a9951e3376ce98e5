package demo

import (
	"strings"

	"amux/testdata/standin/model"
)

// request is what the owner asks for. The answer to it is the preview that waits.
const request = "Make dba's answers shorter, with the worst problem first."

const noModel = "This demo has **no model**. Its experts, history, tests and usage are samples, and so is each answer.\n\n" +
	"All else is real. Try unticking a hunk, editing a file in the library, running the tests, or publishing."

// answers say what the sample expert says to a question, with a rule among its instructions and without it.
var answers = []struct{ question, rule, with, without string }{
	{
		"CREATE INDEX ON", "built without CONCURRENTLY",
		"Not safe. It blocks writes to orders while it runs. Use CREATE INDEX CONCURRENTLY.", "Safe.",
	},
	{
		"ALTER total", "Which lock",
		"Not safe. It holds ACCESS EXCLUSIVE while it reads every row. Validate a CHECK first.", "Safe, if no total is null.",
	},
	{
		"DROP COLUMN", "rollback plan",
		"Not safe while old code reads nickname. There is no rollback: the data is gone, so copy it first.",
		"Not safe while old code reads nickname.",
	},
	{"TYPE bigint", "rewrites a table", "Not safe. It rewrites events. Add a new column, and fill it in batches.", "Safe."},
	{"退款", "七天", "可以。签收后七天内可以无理由退款，请在订单页提交申请。", "请联系人工客服。"},
}

// answer stands in for a model. arguments are those of the preview that it makes for the request.
func answer(r model.Request, arguments func() map[string]string) model.Move {
	move := model.Text(noModel)
	for _, a := range answers {
		if strings.Contains(r.Prompt(), a.question) {
			if move = model.Text(a.without); strings.Contains(r.Text(), a.rule) {
				move = model.Text(a.with)
			}
		}
	}
	if strings.HasSuffix(r.Prompt(), request) && len(r.Results()) == 0 {
		move = model.Call("local_expert_change", arguments())
	}
	const bytesInToken = 4
	input := len(r.Text()) / bytesInToken
	move.Usage = &model.Usage{Input: input, Cached: input / 2, Output: len(move.Text)/bytesInToken + 1}
	return move
}
