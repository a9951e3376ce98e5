package config

import (
	"net/url"
	"os"
	"strings"
)

// credential returns a web URL's password, or else what stands in the user's place, which may be a token.
func credential(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return ""
	} else if password, has := u.User.Password(); has && password != "x-oauth-basic" { // with which GitHub reads the user as a token
		return password
	}
	return u.User.Username()
}

// credentialVariables names the variables that gave a URL its credential.
func credentialVariables(written, expanded string) (names []string) {
	secret := credential(expanded)
	if secret == "" { // as in https://TOKEN:@HOST
		secret = credential(strings.Replace(expanded, ":@", "@", 1))
	}
	for _, match := range reference.FindAllStringSubmatch(written, -1) {
		name := match[2]
		if value, _ := url.PathUnescape(os.Getenv(name)); secret != "" && strings.Contains(value, secret) {
			names = append(names, name)
		}
	}
	return names
}
