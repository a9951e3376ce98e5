package skills

import "slices"

// runByAmux names the builtin experts that amux runs for its own work.
var runByAmux = []Name{"expert-author", "grader", "improver", "judge"}

// RunByAmux reports whether r is a builtin expert that amux runs for its own
// work, such as judging a comparison, and that is not meant for people to talk to.
func (r Ref) RunByAmux() bool { return r.Namespace == Builtin && slices.Contains(runByAmux, r.Name) }
