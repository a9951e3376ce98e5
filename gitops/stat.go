package gitops

// A Stat is the size of a diff.
type Stat struct {
	Files   int
	Added   int // lines
	Removed int // lines
}
