package config

import (
	"cmp"
	"net/url"
	"os"
	"strings"
)

// credentialVariables names the variables that gave a web URL its password, or a token in the user's place.
func credentialVariables(written, expanded string) (names []string) {
	u, err := url.Parse(expanded)
	if err != nil || u.User == nil || !strings.HasPrefix(u.Scheme, "http") {
		return nil
	}
	password, _ := u.User.Password()
	for _, match := range reference.FindAllStringSubmatch(written, -1) {
		name := match[2]
		if value, _ := url.PathUnescape(os.Getenv(name)); strings.Contains(value, cmp.Or(password, u.User.Username())) {
			names = append(names, name)
		}
	}
	return names
}
