package feishu

import (
	"amux/bridge/bot"
	"amux/bridge/feishu/openapi"
)

const (
	ownerScope = "application:application:self_manage"
	// groupScope also has Feishu send the bot every message of its groups. That is
	// for the owner to choose, so a new app does not ask for it.
	groupScope = "im:message.group_msg"
)

var scopes = []bot.Scope{
	{Name: "im:message.p2p_msg:readonly", Purpose: "hear private messages", Required: true, ImpliedBy: []string{"im:message.p2p_msg"}},
	{Name: "im:message.group_at_msg:readonly", Purpose: "hear mentions in groups", Required: true, ImpliedBy: []string{"im:message.group_at_msg", groupScope}},
	{Name: "im:message:send_as_bot", Purpose: "answer", Required: true, ImpliedBy: []string{"im:message"}},
	{Name: "im:message:readonly", Purpose: "read quoted messages and attached files", ImpliedBy: []string{"im:message"}},
	{Name: groupScope, Purpose: "read a message or a file that is quoted in a group"},
	{Name: "im:resource", Purpose: "send a long diff as a file", ImpliedBy: []string{"im:resource:upload"}},
	{Name: "im:message.reactions:write_only", Purpose: "show that it is busy", ImpliedBy: []string{"im:message"}},
}

// Registration creates an app that has all that a bot needs, except groupScope.
func Registration(baseURL, accountsURL string) openapi.Registration {
	r := openapi.Registration{
		BaseURL: baseURL, AccountsURL: accountsURL, Scopes: []string{ownerScope},
		Events: []string{openapi.MessageReceived, openapi.MessageRecalled}, Callbacks: []string{openapi.ButtonClicked},
	}
	for _, scope := range scopes {
		if scope.Name != groupScope {
			r.Scopes = append(r.Scopes, scope.Name)
		}
	}
	return r
}
