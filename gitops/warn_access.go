package gitops

import (
	"slices"
	"strings"

	"amux/skills"
)

// AccessWidened warns that an expert would gain scripts, a secret or an MCP server.
const AccessWidened skills.WarningCode = "access_widened"

// ofAccess warns of what an expert gains for itself, and through new delegates.
func (w *warnings) ofAccess(pack *skills.Pack, before, after skills.Profile, file string) {
	if gained := gainedAccess(before, after); len(gained) > 0 {
		w.add(AccessWidened, file, "local/%s would get %s", after.Name, strings.Join(gained, ", "))
	}
	for _, ref := range after.Delegates {
		if slices.Contains(before.Delegates, ref) {
			continue
		}
		// Delegation goes two levels deep, so a delegate's own delegates count too.
		for _, reached := range append([]skills.Ref{ref}, localProfile(pack, ref).Delegates...) {
			if has := gainedAccess(skills.Profile{}, localProfile(pack, reached)); len(has) > 0 {
				w.add(AccessWidened, file, "local/%s could run %s, which has %s", after.Name, reached, strings.Join(has, ", "))
			}
		}
	}
}

// localProfile returns the zero Profile for a builtin expert, which has no such access.
func localProfile(pack *skills.Pack, ref skills.Ref) (profile skills.Profile) {
	if ref.Namespace == skills.Local {
		profile, _ = pack.Profile(ref.Name)
	}
	return profile
}

// gainedAccess names what after has and before lacks.
func gainedAccess(before, after skills.Profile) (gained []string) {
	if after.Scripts > before.Scripts {
		gained = append(gained, "scripts: "+after.Scripts.String())
	}
	for _, secret := range after.Secrets {
		if !slices.Contains(before.Secrets, secret) {
			gained = append(gained, "the secret "+secret)
		}
	}
	for _, server := range after.MCPServers {
		if !slices.Contains(before.MCPServers, server) {
			gained = append(gained, "the MCP server "+server)
		}
	}
	return gained
}
