package feishu

import (
	"slices"

	"amux/bridge/feishu/openapi"
)

// A scope is something that Feishu must let a bot do.
type scope struct {
	name      string
	purpose   string
	required  bool     // the bot cannot chat without it
	impliedBy []string // scopes that include it
}

const (
	ownerScope = "application:application:self_manage"
	// groupScope also has Feishu send the bot every message of its groups. That is
	// for the owner to choose, so a new app does not ask for it.
	groupScope = "im:message.group_msg"
)

var scopes = []scope{
	{"im:message.p2p_msg:readonly", "hear private messages", true, []string{"im:message.p2p_msg"}},
	{"im:message.group_at_msg:readonly", "hear mentions in groups", true, []string{"im:message.group_at_msg", groupScope}},
	{"im:message:send_as_bot", "answer", true, []string{"im:message"}},
	{"im:message:readonly", "read quoted messages and attached files", false, []string{"im:message"}},
	{groupScope, "read a message or a file that is quoted in a group", false, nil},
	{"im:resource", "send a long diff as a file", false, []string{"im:resource:upload"}},
	{"im:message.reactions:write_only", "show that it is busy", false, []string{"im:message"}},
}

func (s scope) grantedBy(granted []string) bool {
	return slices.ContainsFunc(granted, func(name string) bool { return name == s.name || slices.Contains(s.impliedBy, name) })
}

// Registration creates an app that has all that a bot needs, except groupScope.
func Registration(baseURL, accountsURL string) openapi.Registration {
	r := openapi.Registration{
		BaseURL: baseURL, AccountsURL: accountsURL, Scopes: []string{ownerScope},
		Events: []string{openapi.MessageReceived, openapi.MessageRecalled}, Callbacks: []string{openapi.ButtonClicked},
	}
	for _, scope := range scopes {
		if scope.name != groupScope {
			r.Scopes = append(r.Scopes, scope.name)
		}
	}
	return r
}
