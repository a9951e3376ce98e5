package slack

import (
	"encoding/json"
	"net/url"
	"strings"

	"amux/bridge/bot"
)

var scopes = []bot.Scope{
	{Name: "app_mentions:read", Purpose: "hear mentions in channels", Required: true},
	{Name: "im:history", Purpose: "hear direct messages", Required: true},
	{Name: "chat:write", Purpose: "answer", Required: true},
	{Name: "files:write", Purpose: "send a long diff as a file"},
	{Name: "files:read", Purpose: "read attached files and pictures, or tell that a long diff has arrived"},
	{Name: "reactions:write", Purpose: "show that it is busy"},
	{Name: "im:write", Purpose: "open a direct message with an owner"},
	{Name: "channels:history", Purpose: "see deletions, or the first message of a thread, in a public channel"},
	{Name: "groups:history", Purpose: "see deletions, or the first message of a thread, in a private channel"},
}

// Manifest returns, in JSON, the manifest of an app that has all that a bot needs, and
// a link that creates such an app in a browser.
func Manifest() (manifest, link string) {
	type object = map[string]any
	var names []string
	for _, scope := range scopes {
		names = append(names, scope.Name)
	}
	encoded, _ := json.Marshal(object{ // strings and booleans always encode
		"display_information": object{"name": "amux", "description": "Your team's experts"},
		"features": object{
			"bot_user": object{"display_name": "amux", "always_online": false},
			"app_home": object{"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
		},
		"oauth_config": object{"scopes": object{"bot": names}},
		"settings": object{
			"socket_mode_enabled": true,
			"interactivity":       object{"is_enabled": true},
			"event_subscriptions": object{"bot_events": []string{"app_mention", "message.im", "message.channels", "message.groups"}},
		},
	})
	return string(encoded), "https://api.slack.com/apps?new_app=1&manifest_json=" + strings.ReplaceAll(url.QueryEscape(string(encoded)), "+", "%20")
}
