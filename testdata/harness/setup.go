package harness

import (
	"fmt"
	"os"
)

func init() {
	// feishu grants [all but SCOPE...]
	tenantActions["grants"] = func(_ *script, t *tenant, args []string) { t.ServeScopes(args[min(2, len(args)):]...) }
	// feishu registers [ERROR...]
	tenantActions["registers"] = func(s *script, t *tenant, errors []string) {
		t.ServeRegistration(errors...)
		s.Setenv("FEISHU_URL", t.URL)
	}
	register("mode FILE OCTAL", 2, func(s *script, args []string) {
		info, err := os.Stat(s.MkAbs(args[0]))
		s.Check(err)
		if mode := fmt.Sprintf("%04o", info.Mode().Perm()); mode != args[1] {
			s.Fatalf("the mode is %s", mode)
		}
	})
}
