package turn

import "amux/gitops"

// NotPushed says that a publication, which stands, has not reached the team. It comes after its turn has ended.
type NotPushed struct {
	Revision gitops.Revision
	Err      error
}

func (NotPushed) post() {}
