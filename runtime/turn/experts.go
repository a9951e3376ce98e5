package turn

import (
	"cmp"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"amux/skills"
)

// An ExpertSet is the value of member_experts in config.yaml. A nil one is empty.
type ExpertSet struct {
	All    bool // every expert that people talk to
	Listed []skills.Ref
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *ExpertSet) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode(&s.Listed)
	}
	if s.All = node.Value == "all"; !s.All {
		return errors.New("write it as all, or as a list such as [local/reviewer]")
	}
	return nil
}

// Has reports whether expert is in the set. It says nothing of labels.
func (s *ExpertSet) Has(expert skills.Ref) bool {
	return s != nil && !expert.RunByAmux() && (s.All || slices.Contains(s.Listed, expert))
}

// MayPick reports whether the caller may begin a Session with expert, if they may see it.
func (c Caller) MayPick(expert skills.Ref) bool {
	return c.IsOwner() || c.Conversation.MemberExperts.Has(expert)
}

// Default returns the expert that the conversation's first Session runs.
func (c Conversation) Default() skills.Ref {
	return cmp.Or(c.Profile, skills.Ref{Namespace: skills.Builtin, Name: "assistant"})
}
