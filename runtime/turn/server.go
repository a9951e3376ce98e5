package turn

// A ServerProblem says that an expert lacks tools of one of its MCP servers. The turn goes on without them.
type ServerProblem struct {
	Server string
	// Failure says why it has none of them. If it is empty, LeftOut names those that it lacks, with the reasons.
	Failure string
	LeftOut []string
	Offered int // how many of them it has
}

func (ServerProblem) post() {}
