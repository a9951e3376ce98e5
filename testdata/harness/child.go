package harness

import "regexp"

func init() {
	// agent takes NAME sets $NAME from the prompt's line "NAME: VALUE".
	actions["finds"] = action{least: 2, run: func(s *script, t *turn, _ tools, args []string) {
		found := regexp.MustCompile(args[1]).FindString(t.seen["prompt"].(string))
		if found == "" {
			s.Fatalf("nothing in the prompt matches %s", args[1])
		}
		s.Setenv(args[0], found)
	}}
	actions["takes"] = action{least: 1, run: func(s *script, t *turn, _ tools, args []string) {
		line := regexp.MustCompile(`(?m)^` + args[0] + `: (\S+)$`).FindStringSubmatch(t.seen["prompt"].(string))
		if line == nil {
			s.Fatalf("the prompt has no %s", args[0])
		}
		s.Setenv(args[0], line[1])
	}}
}
