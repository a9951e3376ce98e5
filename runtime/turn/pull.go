package turn

// Pull is the Operation that merges a remote's commits. It is of the whole library, so its
// Preview and its Published have no Target.
const Pull Operation = "pull"

// Pulled says what a Pull brings.
type Pulled struct {
	From    string // the branch and its repository, with no credential
	Commits int
	Authors []string // as the commits name them, which proves nothing
}
