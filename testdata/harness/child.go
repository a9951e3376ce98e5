package harness

import "regexp"

func init() {
	// agent takes NAME sets $NAME from the prompt's last line, "NAME: VALUE".
	actions["takes"] = action{least: 1, run: func(s *script, t *turn, _ tools, args []string) {
		line := regexp.MustCompile(`\n` + args[0] + `: (\S+)$`).FindStringSubmatch(t.seen["prompt"].(string))
		if line == nil {
			s.Fatalf("the prompt does not end with a %s", args[0])
		}
		s.Setenv(args[0], line[1])
	}}
}
