// Package evals says where in a Pack the saved tests lie, for the Contract and for the reader of suites.
package evals

import "strings"

// Folder is the name of the top-level folder of a Profile or Skill that has its saved tests.
const Folder = "evals"

// Holds reports whether a path of the Pack is, or is in, such a Folder, in any letter case.
func Holds(name string) bool {
	parts := strings.SplitN(name, "/", 4)
	return len(parts) > 2 && strings.EqualFold(parts[2], Folder)
}
