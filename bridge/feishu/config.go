package feishu

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
	"amux/skills"
)

// A Config is one entry under bots in config.yaml.
type Config struct {
	Name             string                `yaml:"name,omitempty"`
	AppID            string                `yaml:"app_id"`
	AppSecret        string                `yaml:"app_secret,omitempty"`
	AppSecretEnv     string                `yaml:"app_secret_env,omitempty"`
	BaseURL          string                `yaml:"base_url,omitempty"`
	Owners           []string              `yaml:"owners,omitempty"` // if empty: the app's owner
	Allow            Audience              `yaml:"allow,omitempty"`
	MemberPermission skills.Permission     `yaml:"member_permission,omitempty"`
	MemberExperts    *turn.ExpertSet       `yaml:"member_experts,omitempty"`
	Profile          skills.Ref            `yaml:"profile,omitempty"`
	Workspace        string                `yaml:"workspace,omitempty"`
	Worker           string                `yaml:"worker,omitempty"`
	Chats            map[string]ChatConfig `yaml:"chats,omitempty"`
	Conversations    Mode                  `yaml:"conversations,omitempty"`
}

// A ChatConfig is what differs for one chat.
type ChatConfig struct {
	Profile   skills.Ref `yaml:"profile,omitempty"`
	Workspace string     `yaml:"workspace,omitempty"`
}

// An Audience is who may chat besides the owners. The zero Audience is nobody.
type Audience struct {
	Everyone bool
	People   []string // open_ids
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Audience) UnmarshalYAML(node *yaml.Node) error {
	switch {
	case node.Kind == yaml.SequenceNode:
		return node.Decode(&a.People)
	case node.Value == "everyone":
		a.Everyone = true
	case node.Value != "owners":
		return errors.New("write it as owners, everyone, or a list of open_ids such as [ou_1, ou_2]")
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

// Label is the bot's name in logs and commits: its app's id, unless it has another.
func (c Config) Label() string { return cmp.Or(c.Name, c.AppID) }

// App returns the bot's credentials, or says which variable lacks the secret.
func (c Config) App() (openapi.App, error) {
	app := openapi.App{
		ID:      c.AppID,
		Secret:  strings.TrimSpace(cmp.Or(c.AppSecret, os.Getenv(c.AppSecretEnv))),
		BaseURL: strings.TrimRight(cmp.Or(c.BaseURL, openapi.FeishuURL), "/"),
	}
	if app.Secret == "" {
		return app, fmt.Errorf("the bot %s has no secret, because %s is not set; set it to the app's App Secret", c.Label(), c.AppSecretEnv)
	}
	return app, nil
}

var (
	word         = regexp.MustCompile(`^[\pL\pN_.-]+$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Validate reports the entry's first fault. It quotes nothing that could be a misplaced secret.
func (c Config) Validate() error {
	switch {
	case !word.MatchString(c.AppID):
		return errors.New("app_id is missing or malformed; copy the App ID, which begins with cli_, from the developer console")
	case !word.MatchString(c.Label()):
		return errors.New("name may hold only letters, digits, dots, hyphens and underscores")
	case c.AppSecret == "" && c.AppSecretEnv == "":
		return errors.New("it has no secret; put the App Secret in a variable, and name that in app_secret_env")
	case c.AppSecret != "" && c.AppSecretEnv != "":
		return errors.New("it has both app_secret and app_secret_env; keep one")
	case c.AppSecretEnv != "" && !variableName.MatchString(c.AppSecretEnv):
		return errors.New("app_secret_env is not the name of a variable; put the secret in one, such as FEISHU_SECRET, and name that")
	case c.BaseURL != "" && !isHTTP(c.BaseURL):
		return fmt.Errorf("base_url is not an http or https address; use %s, or %s for Lark", openapi.FeishuURL, openapi.LarkURL)
	case !allBegin(c.Owners, "ou_"):
		return errors.New("owners has an entry that is no open_id; those begin with ou_, and differ from one app to another")
	case !allBegin(c.Allow.People, "ou_"):
		return errors.New("allow has an entry that is no open_id; those begin with ou_, and differ from one app to another")
	case !allBegin(slices.Collect(maps.Keys(c.Chats)), "oc_"):
		return errors.New("chats has a key that is no chat id; those begin with oc_, and are shown in a group's settings")
	}
	return nil
}

func isHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func allBegin(ids []string, prefix string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
}
