package feishu

import (
	"encoding/json"
	"net/http"
	"slices"
)

// Scopes are those that a bot needs to do all that it can.
var Scopes = []string{
	"im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly", "im:message:send_as_bot", "im:message:readonly",
	"im:resource", "im:message.reactions:write_only", "application:application:self_manage", groupScope,
}

// groupScope is needed to read a message of a group.
const groupScope = "im:message.group_msg"

// ServeScopes lists Scopes as the app's, and those that are withheld as waiting for approval. Call it once.
func (s *Server) ServeScopes(withheld ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withheld = withheld
	s.api("GET /open-apis/application/v6/scopes", func(*http.Request) (object, *Fault) {
		var list []object
		for _, name := range Scopes {
			status := 1
			if slices.Contains(withheld, name) {
				status = 2
			}
			list = append(list, object{"scope_name": name, "scope_type": "tenant", "grant_status": status})
		}
		return object{"data": object{"scopes": list}}, nil
	})
}

// ServeRegistration serves the device flow that creates the app. Its first polls get
// these errors, and the rest get the credentials, as if the Owner had scanned. Call it once.
func (s *Server) ServeRegistration(errors ...string) {
	const deviceCode = "device-1"
	s.Mux.HandleFunc("POST /oauth/v1/app/registration", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		answer := object{"client_id": s.ID, "client_secret": s.Secret, "user_info": object{"open_id": s.Owner, "tenant_brand": "feishu"}}
		switch action := r.FormValue("action"); {
		case action == "begin" && r.FormValue("archetype") == "PersonalAgent":
			answer = object{"device_code": deviceCode, "verification_uri_complete": s.URL + "/page/launcher?user_code=ABCD-EFGH", "interval": 1, "expires_in": 600}
		case action != "poll" || r.FormValue("device_code") != deviceCode:
			answer = object{"error": "invalid_request"}
		case len(errors) > 0:
			answer, errors = object{"error": errors[0]}, errors[1:]
		}
		w.Header().Set("Content-Type", "application/json")
		if answer["error"] != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
}
