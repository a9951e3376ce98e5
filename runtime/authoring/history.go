package authoring

import (
	"time"

	"amux/gitops"
	"amux/runtime/turn"
	"amux/skills"
)

// A History is some of the revisions that touched an expert or its Skills, newest first.
type History struct {
	Expert   skills.Ref
	Versions []Version
	Total    int // the number of the newest, which is the expert as it is now
}

// A Version is one entry of a History. The oldest is number 1.
type Version struct {
	Number     int             `json:"number"`
	Revision   gitops.Revision `json:"revision"`
	Time       time.Time       `json:"time"`
	Operation  turn.Operation  `json:"operation"`
	Subject    string          `json:"subject"`
	ApprovedBy string          `json:"approved_by"`
	Evaluation turn.Verdict    `json:"evaluation,omitempty"`
}
