// Package config reads config.yaml.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/change"
	"amux/runtime/cluster"
	"amux/runtime/consent"
	"amux/runtime/hub"
	"amux/runtime/sandbox"
	"amux/runtime/tools"
	"amux/runtime/turn"
	"amux/skills"
)

// format is the newest layout of config.yaml that this amux reads.
const format = 1

// A Config is config.yaml with its defaults filled in.
type Config struct {
	// Format is the version of this file: 1.
	Format int `yaml:"format"`
	// DefaultAgent is the agent for an expert that names none.
	DefaultAgent string `yaml:"default_agent"`
	// Agents are the agents that experts can run on, by name.
	Agents map[string]agent.Config `yaml:"agents"`
	// Authoring says how changes are confirmed and tested.
	Authoring change.Policy `yaml:"authoring"`
	// Bots are the bots that `amux serve` runs.
	Bots Bots `yaml:"bots"`
	// MemberExperts are the experts that members may choose: `all`, or a list. The default is none.
	MemberExperts *turn.ExpertSet `yaml:"member_experts"`
	// MemberDailyTokens is how many tokens, input and output together, a member may use in a day. The default is no limit.
	MemberDailyTokens *int `yaml:"member_daily_tokens"`
	// ShareConversations lets the owners read what is asked and answered, once each conversation has been told so.
	ShareConversations bool `yaml:"share_conversations"`
	// MaxAgents is how many chat agents run at once, 8 by default. On a worker, Tasks count too.
	MaxAgents int `yaml:"max_agents"`
	// MaxTasks is how many Tasks run at once at each of their two levels, 8 by default.
	MaxTasks int `yaml:"max_tasks"`
	// SessionRefresh is how long a conversation is idle before a member's message gets the published revision. The
	// default is `1h`; `never` turns it off.
	SessionRefresh hub.Refresh `yaml:"session_refresh"`
	// SessionRetention is how long an unused Session, a kept workspace, a shared question, and what a closed suggestion
	// quotes are kept. The default is for ever.
	SessionRetention time.Duration `yaml:"session_retention"`
	// Cluster says how workers connect. Without it, amux listens only on loopback.
	Cluster cluster.Config `yaml:"cluster"`
	// Remote is the team's git repository.
	Remote change.RemoteConfig `yaml:"remote"`
	// Git says who makes amux's commits, for a server that has rules about that.
	Git gitops.Committer `yaml:"git"`
	// Secrets are the secrets that an expert may ask for, by their variable's name.
	Secrets sandbox.Secrets `yaml:"secrets"`
	// MCPServers are the MCP servers that an expert may ask for, by name.
	MCPServers tools.Servers `yaml:"mcp_servers"`
	// Sandbox are the settings of every sandbox.
	Sandbox sandbox.Config `yaml:"sandbox"`

	remoteSecrets []string // the variables that remote.url takes its credential from
	expanded      []expansion
}

func defaults() Config {
	return Config{
		Format:    format,
		Authoring: change.Policy{Confirmation: consent.Explicit, ReceiptTTL: 30 * time.Minute, CandidateTTL: 30 * time.Minute},
		MaxAgents: 8,
		MaxTasks:  8,

		SessionRefresh: hub.Refresh(time.Hour),
	}
}

// Path is where a home keeps its config.
func Path(home string) string { return filepath.Join(home, "config.yaml") }

// Load reads the home's config. A home without one has the defaults.
func Load(home string) (Config, error) {
	config := defaults()
	data, err := os.ReadFile(Path(home))
	if errors.Is(err, fs.ErrNotExist) {
		return config, misnamed(home)
	} else if err != nil {
		return config, err
	}
	if err = decode(data, &config); err == nil {
		err = errors.Join(config.validate(), config.Bots.validate(Path(home)), config.checkSecretsArePrivate(Path(home)))
	}
	if err == nil {
		err = protectWrittenKeys(home)
	}
	if err != nil {
		return config, fmt.Errorf("%s: %w", Path(home), err)
	}
	return config, nil
}

func (c Config) validate() error {
	errs := []error{c.Cluster.Validate(), c.Remote.Validate(), c.Git.Validate(),
		c.Secrets.Validate(), c.MCPServers.Validate(), c.Sandbox.Validate()}
	names := slices.Sorted(maps.Keys(c.Agents))
	for _, name := range names {
		errs = append(errs, c.Agents[name].Validate(name))
	}
	if c.DefaultAgent != "" && len(names) > 0 && !slices.Contains(names, c.DefaultAgent) {
		errs = append(errs, fmt.Errorf("default_agent is %q, which is not under agents; use one of %s",
			c.DefaultAgent, strings.Join(names, ", ")))
	}
	if c.MaxAgents < 1 || c.MaxTasks < 1 {
		errs = append(errs, errors.New("max_agents and max_tasks must be 1 or more"))
	}
	if c.MemberDailyTokens != nil && *c.MemberDailyTokens < 1 {
		errs = append(errs, errors.New("member_daily_tokens must be 1 or more; leave it out for no limit"))
	}
	if c.SessionRetention < 0 {
		errs = append(errs, errors.New("session_retention must be a time above zero, such as 2160h; leave it out to keep every Session"))
	}
	if c.Authoring.ReceiptTTL <= 0 || c.Authoring.CandidateTTL <= 0 {
		errs = append(errs, errors.New("authoring.receipt_ttl and authoring.candidate_ttl must be times above zero, such as 30m"))
	}
	for i, fingerprint := range c.Authoring.AllowSecrets {
		if err := fingerprint.Validate(); err != nil {
			errs = append(errs, fmt.Errorf("authoring.allow_secrets[%d]: %w", i, err))
		}
	}
	if slices.ContainsFunc(c.Authoring.InPlace, func(ref skills.Ref) bool { return ref.Namespace != skills.Local }) {
		errs = append(errs, errors.New("authoring.in_place lists only local experts, as in [local/reviewer]"))
	}
	if slices.ContainsFunc(c.Authoring.AlwaysTest, func(ref skills.Ref) bool { return ref.Namespace != skills.Local }) {
		errs = append(errs, errors.New("authoring.always_test lists only local experts, as in [local/reviewer]"))
	}
	return errors.Join(errs...)
}

// Mentions lists every key that names an expert, except the bots' own, which Bots.Links has.
// It finds them by their type, so a new key cannot be forgotten here.
func (c Config) Mentions() (mentions []change.Mention) {
	findRefs(reflect.ValueOf(c), "", func(key string, ref skills.Ref) {
		if !ref.IsZero() && !strings.HasSuffix(key, ".profile") {
			mentions = append(mentions, change.Mention{Key: strings.TrimPrefix(key, "."), Expert: ref})
		}
	})
	slices.SortStableFunc(mentions, func(a, b change.Mention) int { return cmp.Compare(a.Key, b.Key) })
	return mentions
}

func findRefs(v reflect.Value, key string, found func(key string, ref skills.Ref)) {
	switch kind := v.Kind(); {
	case !v.IsValid():
	case v.Type() == reflect.TypeFor[skills.Ref]():
		// By its fields, since v may be unexported.
		namespace, name := v.FieldByName("Namespace").String(), v.FieldByName("Name").String()
		found(key, skills.Ref{Namespace: skills.Namespace(namespace), Name: skills.Name(name)})
	case kind == reflect.Pointer:
		findRefs(v.Elem(), key, found)
	case kind == reflect.Slice:
		for _, item := range v.Seq2() {
			findRefs(item, key, found)
		}
	case kind == reflect.Map:
		for name, item := range v.Seq2() {
			findRefs(item, fmt.Sprintf("%s.%v", key, name), found)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ",")
			findRefs(v.Field(i), strings.TrimSuffix(key+"."+name, "."), found)
		}
	}
}
