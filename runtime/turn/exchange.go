package turn

import (
	"amux/gitops"
	"amux/skills"
)

// An Exchange is one question that a Session's agent answered. It is stored as JSON.
type Exchange struct {
	Turn ID `json:"turn"`
	// Number counts the Session's exchanges from 1, including those that are no longer kept.
	Number int `json:"number"`
	// Question is the message, after whatever it quoted or attached.
	Question string          `json:"question"`
	Answer   string          `json:"answer"`
	Revision gitops.Revision `json:"revision"`
	// Pictured says that the question came with a picture, which is not kept.
	Pictured bool `json:"pictured,omitempty"`
	// Labels are those of all that the agent had been given by then.
	Labels skills.Labels `json:"labels,omitempty"`
}
