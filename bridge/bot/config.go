package bot

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"

	"go.yaml.in/yaml/v3"

	"amux/runtime/turn"
	"amux/skills"
)

// A Name tells a bot from every other.
type Name struct {
	// Platform begins its conversations' keys and its senders' ids.
	Platform string
	// ID names its lock, its inbox and its conversations.
	ID string
	// Label stands for it in logs and commits.
	Label string
}

// Settings are the keys under bots that mean the same on every platform.
type Settings struct {
	// Allow says who may chat: `owners` (the default), `everyone`, or a list of further ids.
	Allow Audience `yaml:"allow,omitempty"`
	// MemberPermission is the highest permission for anyone but an owner, `read-only` by default.
	MemberPermission skills.Permission `yaml:"member_permission,omitempty"`
	// MemberExperts are the experts that members may choose, in place of the top level's.
	MemberExperts *turn.ExpertSet `yaml:"member_experts,omitempty"`
	// ShareConversations says whether the owners can read this bot's conversations, in place of the top level's.
	ShareConversations *bool `yaml:"share_conversations,omitempty"`
	// Profile is the expert that a conversation begins with, `builtin/assistant` by default.
	Profile skills.Ref `yaml:"profile,omitempty"`
	// Workspace is the folder where agents work. The default is an empty one.
	Workspace string `yaml:"workspace,omitempty"`
	// Worker is the worker that agents run on, or `any`. The default is this machine.
	Worker string `yaml:"worker,omitempty"`
	// Chats are the exceptions for single chats, by the chat's id.
	Chats map[string]ChatConfig `yaml:"chats,omitempty"`
	// Conversations says what one Session is: a `thread`, the whole chat (`singleton`), or by default `auto`, which is
	// threads in groups only.
	Conversations Mode `yaml:"conversations,omitempty"`
}

// A ChatConfig is what differs for one chat.
type ChatConfig struct {
	// Profile is this chat's first expert.
	Profile skills.Ref `yaml:"profile,omitempty"`
	// Workspace is this chat's folder.
	Workspace string `yaml:"workspace,omitempty"`
}

// An Audience is who may chat besides the owners. The zero Audience is nobody.
type Audience struct {
	Everyone bool
	People   []string // their ids
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Audience) UnmarshalYAML(node *yaml.Node) error {
	switch {
	case node.Kind == yaml.SequenceNode:
		return node.Decode(&a.People)
	case node.Value == "everyone":
		a.Everyone = true
	case node.Value != "owners":
		return errors.New("write it as owners, everyone, or a list of ids such as [ou_1, ou_2] in Feishu or [U01, U02] in Slack")
	}
	return nil
}

// A Mode says how a chat divides into Sessions. The zero Mode is Auto.
type Mode string

// The modes.
const (
	Auto      Mode = "auto"      // Thread in groups, Singleton in private
	Thread    Mode = "thread"    // each top-level message begins a Session
	Singleton Mode = "singleton" // the whole chat is one
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mode) UnmarshalText(text []byte) error {
	if *m = Mode(text); *m != Auto && *m != Thread && *m != Singleton {
		return fmt.Errorf("%q is not a mode; use %s, %s or %s", text, Auto, Thread, Singleton)
	}
	return nil
}

func (m Mode) threads(private bool) bool { return m == Thread || m != Singleton && !private }

var (
	word         = regexp.MustCompile(`^[\pL\pN_.-]+$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// IsWord reports whether text can be part of a Name.
func IsWord(text string) bool { return word.MatchString(text) }

// IsVariable reports whether text can name an environment variable.
func IsVariable(text string) bool { return variableName.MatchString(text) }

// IsHTTP reports whether address can be a base_url.
func IsHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
