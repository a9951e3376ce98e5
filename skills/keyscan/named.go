package keyscan

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// This file finds the keys that have no shape of their own, by what stands before them.

// named looks for a key after the word data[start:end], which may be empty.
func named(data []byte, start, end int) match {
	if data[end] == ':' && bytes.HasPrefix(data[end:], []byte("://")) {
		return inURL(data, end+len("://"))
	}
	if m := afterChineseName(data, end); m.end > 0 || start == end {
		return m
	}
	word := data[start:end]
	switch {
	case endsIn(word, "password", "passwd", "pwd", "passphrase"), string(word) == "PASS":
		return password(data, valueAfter(data, start, end))
	case endsIn(word, "key", "token", "secret"), string(word) == "data" && bytes.HasSuffix(data[:end], []byte("client-key-data")):
		if at := valueAfter(data, start, end); at > 0 {
			return opaque(data, at, nameBefore(data, end))
		}
	case len(word) == len("bearer") && endsIn(word, "bearer") && data[end] == ' ':
		return opaque(data, end+1, "token")
	case string(word) == "Basic" && data[end] == ' ':
		return basicLogin(data, end+1)
	}
	return match{}
}

func endsIn(word []byte, endings ...string) bool {
	for _, ending := range endings {
		if at := len(word) - len(ending); at >= 0 && word[at]|' ' == ending[0] && strings.EqualFold(string(word[at:]), ending) {
			return true
		}
	}
	return false
}

func afterChineseName(data []byte, at int) match {
	switch rest := data[at:]; {
	case rest[0] < 0xE0:
	case bytes.HasPrefix(rest, []byte("密码")), bytes.HasPrefix(rest, []byte("口令")):
		return password(data, valueAfter(data, at, at+len("密码")))
	case bytes.HasPrefix(rest, []byte("密钥")), bytes.HasPrefix(rest, []byte("秘钥")), bytes.HasPrefix(rest, []byte("令牌")):
		return opaque(data, valueAfter(data, at, at+len("密钥")), "secret")
	}
	return match{}
}

// nameBefore returns the name that ends at end, such as X-Api-Key or "API key", as it is written.
func nameBefore(data []byte, end int) string {
	const longest = 48
	start := end
	for start > 0 && end-start < longest && urlSafe.has(data[start-1]) {
		start--
	}
	if start > 0 && data[start-1] == ' ' && endsIn(data[:start-1], "api", "access", "secret", "public") {
		for start--; start > 0 && end-start < longest && letter.has(data[start-1]); {
			start--
		}
	}
	return string(data[start+escapeIn(data, start, data[start:end]) : end])
}

var connectors = []string{":=", "=>", "=", ":", "：", "is ", "是", "为"}

// valueAfter returns where the value of the name data[start:end] begins, or 0 if it is given none.
func valueAfter(data []byte, start, end int) int {
	const widest = 40
	skip := func(at int) int {
		for limit := min(at+widest, len(data)); at < limit && strings.IndexByte(" \t\"'`*\\]", data[at]) >= 0; {
			at++
		}
		return at
	}
	at, connected := skip(end), false
	for range 2 { // as in "the key is: ..."
		if i := slices.IndexFunc(connectors, func(c string) bool { return bytes.HasPrefix(data[at:], []byte(c)) }); i >= 0 {
			at, connected = skip(at+len(connectors[i])), true
		}
	}
	if connected || at > end && data[end] == ' ' && takesArgument(data[:start], nameBefore(data, end)) {
		return at
	}
	return 0
}

// takesArgument reports whether a space is enough between this name and its value.
func takesArgument(before []byte, name string) bool {
	return strings.HasPrefix(name, "--") || strings.Contains(name, " ") || endsIn(before, "authorization: ")
}

var (
	// Keys and tokens also name files, pages, rows and coins. These words mark one that opens something.
	secretWords = []string{
		"api", "access", "auth", "secret", "private", "bot", "refresh", "session", "bearer", "client", "master", "admin",
		"account", "subscription", "signing", "encrypt", "license", "deploy", "personal", "service", "verification",
	}
	openWords = []string{"public", "pubkey", "publishable", "anon", "site", "page", "idempotency", "cache", "csrf", "gpg"}
	// The keys that a vendor means every visitor of a page to have.
	openPrefixes = []string{"pk_", "pk.", "pk-", "phc_", "sb_publishable_"}
)

// opaque judges the value of a key, a token or a secret.
func opaque(data []byte, at int, name string) match {
	const least, leastUnnamed, address = 16, 24, len("0x") + 40
	if at == 0 {
		return match{}
	}
	run := (urlSafe | slash | dot).run(data[at:])
	none, value := match{end: at + len(run)}, bytes.TrimRight(run, ".")
	if len(value) < least || !isMixed(value) || isCode(data[none.end:]) {
		return none
	}
	folded := strings.ToLower(name)
	switch isVariable := name == strings.ToUpper(name) && strings.Contains(name, "_"); {
	case containsAny(folded, openWords):
		return none
	case containsAny(folded, secretWords), isVariable, folded == "token", folded == "--token":
	case folded != "key" || len(value) < leastUnnamed || !upper.occursIn(value) || !lower.occursIn(value):
		return none
	}
	switch {
	case bytes.HasSuffix(run, []byte("...")), bytes.HasPrefix(data[none.end:], []byte("…")),
		isSample(value), isCounting(value), isWords(value), isEncodedPhrase(value),
		bytes.HasPrefix(value, []byte("eyJ")), // a web token, which has a rule of its own
		bytes.HasPrefix(value, []byte("0x")) && len(value) == address,
		slices.ContainsFunc(openPrefixes, func(prefix string) bool { return bytes.HasPrefix(value, []byte(prefix)) }):
		return none
	}
	return keyAt(data, at, at+len(value), "a key or a token")
}

// isCode reports whether what follows a value makes it part of an expression.
func isCode(after []byte) bool { return len(after) > 0 && (after[0] == '(' || after[0] == '[') }

const longestPassword = 256

// until returns data up to a space or one of stops, or nil if that is too long for a password.
func until(data []byte, stops string) []byte {
	for at, c := range data {
		if c <= ' ' || c >= 0x7F || strings.IndexByte(stops, c) >= 0 {
			return data[:at]
		} else if at == longestPassword {
			return nil
		}
	}
	return data
}

func password(data []byte, at int) match {
	if at == 0 {
		return match{}
	}
	run := until(data[at:], "\"'`\\,;")
	if run == nil {
		return match{end: at + longestPassword}
	}
	value := bytes.TrimRight(run, ".)")
	const hash = 64 // what is longer is a password's hash
	if !isPassword(value) || len(value) > hash || isWords(value) || isDisguisedStock(value) || isEncodedPhrase(value) ||
		bytes.ContainsAny(value, "([") || bytes.HasSuffix(run, []byte("...")) {
		return match{end: at + len(run)}
	}
	return keyAt(data, at, at+len(value), "a password")
}

// isPassword reports whether value could be a password, and stands for nothing else.
func isPassword(value []byte) bool {
	const least = 8
	return len(value) >= least && isMixed(value) && !isStandIn(value)
}

// isMixed reports whether value has letters and digits, or is long and of letters in no order.
func isMixed(value []byte) bool {
	const long = 20
	return letter.occursIn(value) && digit.occursIn(value) ||
		len(value) >= long && len(letter.run(value)) == len(value) && upper.occursIn(value) && lower.occursIn(value) &&
			!isWords(value)
}

// isStandIn reports whether a password is a variable, a template's field, a hash or a sample.
func isStandIn(value []byte) bool {
	return value[0] == '$' || value[0] == '/' || bytes.ContainsAny(value, "<>{}") || value[0] == '[' ||
		bytes.Contains(value, []byte("%(")) || value[0] == '%' && value[len(value)-1] == '%' ||
		isSample(value) || isCounting(value) || isStock(value)
}

// inURL judges the password of the URL whose authority begins at data[at]. A person's own choice
// of words counts only on a host that may be real.
func inURL(data []byte, at int) match {
	const least = 6
	authority := until(data[at:], "/\"'`\\")
	split := bytes.LastIndexByte(authority, '@')
	if split < 0 {
		return match{}
	}
	user, written, _ := bytes.Cut(authority[:split], []byte(":"))
	value := written
	if unescaped, err := url.PathUnescape(string(written)); err == nil {
		value = []byte(unescaped)
	}
	if len(value) < least || bytes.Equal(value, user) || isStandIn(value) {
		return match{}
	}
	host := strings.ToLower(string(bytes.TrimRight((urlSafe | dot).run(authority[split+1:]), ".")))
	isLocal := host == "localhost" || host == "127.0.0.1"
	isReal := !isLocal && strings.Contains(host, ".") && !containsAny(host, []string{"example", "your", "host.", "xxx"})
	if !isReal && (!isPassword(value) || isLocal && isWords(value)) {
		return match{}
	}
	// With the login and the host in it, a fingerprint allows this one URL, and is no hash of a bare password.
	return match{start: at + split - len(written), end: at + split, kind: "a password in a URL",
		key: data[at : at+split+1+len(host)]}
}

// basicLogin judges the base64 of USER:PASSWORD in an Authorization header.
func basicLogin(data []byte, at int) match {
	encoded := base64Digits.run(data[at:])
	login, err := base64.RawStdEncoding.AppendDecode(nil, encoded)
	_, value, _ := bytes.Cut(login, []byte(":"))
	if err != nil || isSample(encoded) || !isPassword(value) || len(until(login, "")) < len(login) {
		return match{}
	}
	return keyAt(data, at, at+len(encoded), "a password")
}
