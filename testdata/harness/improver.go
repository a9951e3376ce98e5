package harness

import "regexp"

var lastHandle = regexp.MustCompile(`\nhandle: (\S+)$`)

// revise plays a whole improver for a rule: it submits the patch, and ends its turn whatever the answer.
func revise(t *turn, patch string) {
	handle := lastHandle.FindStringSubmatch(t.seen["prompt"].(string))
	if handle == nil {
		t.fail()
	} else if _, err := t.tools.call("revise_expert", object{"handle": handle[1], "patch": patch}); err != nil {
		t.fail()
	} else {
		t.reply("Done.")
	}
}
