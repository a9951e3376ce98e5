package harness

import (
	"fmt"
	"maps"
	"strings"
)

const readTool, changeTool = "local_expert_read", "local_expert_change"

func init() {
	actions["previews"] = action{least: 2, negatable: true, run: preview}
	actions["publishes"] = action{negatable: true, run: publish}
	actions["reads"] = action{least: 2, run: readWhole}
}

// previews holds the arguments of each preview that succeeded, by its receipt.
type previews struct{ requests map[string]object }

// preview is: agent previews REF PATCH [ARGUMENT...]. It sets $receipt.
func preview(s *script, _ *turn, tools tools, args []string) {
	request := s.arguments(object{
		"mode": "preview", "operation": "update", "target_ref": args[0], "base_revision": s.head(), "patch": s.ReadFile(args[1]),
	}, args[2:])
	if receipt, ok := s.call(tools, changeTool, request)["preview_receipt"].(string); ok {
		made := state[previews](s)
		if made.requests == nil {
			made.requests = map[string]object{}
		}
		made.requests[receipt] = request
		s.Setenv("receipt", receipt)
	}
}

// publish is: agent publishes [receipt RECEIPT] [ARGUMENT...]. It repeats that preview's arguments.
func publish(s *script, _ *turn, tools tools, args []string) {
	receipt, args := qualifier(args, "receipt", s.Getenv("receipt"))
	request := maps.Clone(state[previews](s).requests[receipt])
	if request == nil {
		s.Fatalf("no preview gave the receipt %q", receipt)
	}
	request["mode"], request["preview_receipt"] = "publish", receipt
	s.call(tools, changeTool, s.arguments(request, args))
}

// readWhole is: agent reads REF PATH [ARGUMENT...]. It follows the cursors, and prints the file.
func readWhole(s *script, _ *turn, tools tools, args []string) {
	request := s.arguments(object{"target_ref": args[0], "paths": []string{args[1]}}, args[2:])
	var content strings.Builder
	for more := true; more; {
		page, err := tools.call(readTool, request)
		s.Check(err)
		parts := lookUp(page, "files.content")
		if len(parts) != 1 {
			s.Fatalf("want one file's content, got %.2000v", page)
		}
		content.WriteString(parts[0])
		cursor, _ := page["next_cursor"].(string)
		request["cursor"], more = cursor, cursor != ""
	}
	fmt.Fprint(s.Stdout(), content.String())
}
