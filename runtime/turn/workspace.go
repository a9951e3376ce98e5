package turn

// A KeptWorkspace is the own workspace of a Session or a run that has ended. It is kept because it holds files.
type KeptWorkspace struct {
	Path   string `json:"path"`
	Worker string `json:"worker,omitempty"` // the machine that it is on, if not this one
	// Unchecked says that the worker did not answer. There may be no files, and Path is under the worker's home.
	Unchecked bool `json:"unchecked,omitempty"`
}

func (KeptWorkspace) post() {}
