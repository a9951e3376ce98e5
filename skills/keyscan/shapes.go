package keyscan

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
)

// An alphabet is a set of classes of bytes.
type alphabet uint8

const (
	digit alphabet = 1 << iota
	upper
	lower
	hexLetter
	dash  // - and _
	slash // + and /
	dot   // . and ~

	letter       = upper | lower
	alphanumeric = digit | letter
	hexadecimal  = digit | hexLetter
	urlSafe      = alphanumeric | dash
	base64Digits = alphanumeric | slash
)

var classes = func() (of [256]alphabet) {
	for class, members := range map[alphabet]string{
		digit: "0123456789", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", lower: "abcdefghijklmnopqrstuvwxyz",
		hexLetter: "abcdefABCDEF", dash: "-_", slash: "+/", dot: ".~",
	} {
		for _, c := range []byte(members) {
			of[c] |= class
		}
	}
	return of
}()

func (a alphabet) has(c byte) bool { return classes[c]&a != 0 }

// run returns the bytes of a with which data begins.
func (a alphabet) run(data []byte) []byte {
	for at, c := range data {
		if !a.has(c) {
			return data[:at]
		}
	}
	return data
}

func (a alphabet) occursIn(data []byte) bool { return slices.ContainsFunc(data, a.has) }

// A shape is a vendor's prefix, and at least so many bytes of an alphabet after it.
type shape struct {
	kind     string
	prefixes string // separated by spaces
	body     alphabet
	least    int
}

// shapes are tried in order, so a prefix comes before any shorter one that it begins with.
var shapes = []shape{
	{"an Anthropic key", "sk-ant-", urlSafe, 32},
	{"an OpenRouter key", "sk-or-v1-", alphanumeric, 32},
	{"an API key", "sk-", urlSafe, 20}, // OpenAI, DeepSeek, DashScope, Moonshot and many more
	{"a Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", alphanumeric, 20},
	{"an API key", "sk_", alphanumeric, 32},
	{"a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", alphanumeric, 30},
	{"a GitHub token", "github_pat_", urlSafe, 30},
	{"a GitLab token", "glpat- gldt- glrt- glptt- gloas- glcbt- glagent-", urlSafe, 20},
	{"a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", urlSafe, 20},
	{"a Slack webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", base64Digits, 40},
	{"a Feishu webhook", "open-apis/bot/v2/hook/", urlSafe, 32},
	{"a Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", urlSafe | slash, 60},
	{"an AWS access key", "AKIA ASIA", digit | upper, 16},
	{"an Amazon Bedrock key", "ABSK", base64Digits, 100},
	{"an Alibaba Cloud access key", "LTAI", alphanumeric, 16},
	{"a Tencent Cloud access key", "AKID", alphanumeric, 32},
	{"a Volcengine access key", "AKLT", alphanumeric, 36},
	{"a Google key", "AIza", urlSafe, 35},
	{"a Google client secret", "GOCSPX-", urlSafe, 24},
	{"a Google access token", "ya29.", urlSafe | dot, 50},
	{"a Hugging Face token", "hf_", alphanumeric, 34},
	{"a Groq key", "gsk_", alphanumeric, 40},
	{"an xAI key", "xai-", alphanumeric, 60},
	{"a Perplexity key", "pplx-", alphanumeric, 40},
	{"a Replicate token", "r8_", alphanumeric, 32},
	{"an NVIDIA key", "nvapi-", urlSafe, 50},
	{"a Tavily key", "tvly-", urlSafe, 30},
	{"a Pinecone key", "pcsk_", urlSafe, 50},
	{"a LangSmith key", "lsv2_pt_ lsv2_sk_", urlSafe, 32},
	{"an npm token", "npm_", alphanumeric, 36},
	{"a PyPI token", "pypi-AgE", urlSafe, 50},
	{"a RubyGems key", "rubygems_", alphanumeric, 48},
	{"a Docker token", "dckr_pat_ dckr_oat_", urlSafe, 24},
	{"a SendGrid key", "SG.", urlSafe | dot, 60},
	{"a Brevo key", "xkeysib-", urlSafe, 64},
	{"a Twilio key", "SK", hexadecimal, 32},
	{"a Notion token", "ntn_ secret_", alphanumeric, 40},
	{"a Linear key", "lin_api_", alphanumeric, 32},
	{"an Atlassian token", "ATATT3", urlSafe, 60},
	{"a Figma token", "figd_", urlSafe, 36},
	{"a Postman key", "PMAK-", urlSafe, 50},
	{"a Shopify token", "shpat_ shpca_ shppa_ shpss_", alphanumeric, 32},
	{"a Square token", "sq0atp- sq0csp-", urlSafe, 22},
	{"a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", alphanumeric, 60},
	{"a Databricks token", "dapi", hexadecimal, 32},
	{"a Supabase key", "sbp_ sb_secret_", urlSafe, 30},
	{"a PlanetScale token", "pscale_tkn_ pscale_pw_ pscale_oauth_", urlSafe, 32},
	{"a Netlify token", "nfp_", alphanumeric, 32},
	{"a Heroku key", "HRKU-", urlSafe, 36},
	{"a Pulumi token", "pul-", hexadecimal, 40},
	{"a Terraform token", "atlasv1.", urlSafe, 60},
	{"a Vault token", "hvs. hvb.", urlSafe, 24},
	{"a Doppler token", "dp.pt. dp.st. dp.sa.", urlSafe | dot, 40},
	{"a 1Password token", "ops_eyJ", urlSafe | slash, 100},
	{"a Tailscale key", "tskey-", urlSafe, 30},
	{"a Grafana token", "glsa_ glc_", urlSafe | slash, 32},
	{"a Sentry token", "sntrys_ sntryu_", urlSafe | slash, 60},
	{"a New Relic key", "NRAK-", alphanumeric, 27},
	{"an age key", "AGE-SECRET-KEY-1", alphanumeric, 58},
}

// A rule looks at data[at:], which begins with its prefix. It returns a key, or one with no kind, and
// in either case an end before which there is no use in trying a rule again. That keeps a scan linear.
type rule struct {
	prefix string
	try    func(data []byte, at int) match
}

// rules are by the first byte of their prefix.
var rules = sync.OnceValue(func() (by *[256][]rule) {
	by = new([256][]rule)
	add := func(prefix string, try func([]byte, int) match) {
		by[prefix[0]] = append(by[prefix[0]], rule{prefix, try})
	}
	for _, s := range shapes {
		for prefix := range strings.FieldsSeq(s.prefixes) {
			add(prefix, func(data []byte, at int) match { return s.try(data, at, at+len(prefix)) })
		}
	}
	add("eyJ", webToken)
	add("AA", telegramToken)
	add("PRIVATE KEY-----", privateKey)
	add("PRIVATE KEY BLOCK-----", privateKey)
	add("Private-Lines:", privateKey) // PuTTY's
	return by
})

// byShape returns the keys that can be told by how they look, or by what stands before them.
func byShape(data []byte) (found []match) {
	by := rules()
	var prefixedFrom, namedFrom int // where each kind of rule may try again
	for at := 0; at < len(data); {
		word := alphanumeric.run(data[at:])
		start := at + escapeIn(data, at, word)
		if len(word) > 0 && start < len(data) && start >= prefixedFrom {
			for _, r := range by[data[start]] {
				if len(data)-start < len(r.prefix) || data[start+1] != r.prefix[1] ||
					string(data[start:start+len(r.prefix)]) != r.prefix {
					continue
				}
				m := r.try(data, start)
				if prefixedFrom = m.end; m.kind != "" {
					if last := len(found) - 1; last >= 0 && found[last].end > m.start { // the same key, by its name
						found = found[:last]
					}
					found, namedFrom = append(found, m), m.end
				}
				if m.end > start {
					break
				}
			}
		}
		if at += len(word); at >= namedFrom && at < len(data) {
			m := named(data, start, at)
			if namedFrom = m.end; m.kind != "" {
				found = append(found, m)
			}
		}
		at++
	}
	return found
}

// escapeIn returns how much of the word at data[at] belongs to an escape, such as \n, \u003e or %20.
func escapeIn(data []byte, at int, word []byte) int {
	switch {
	case at == 0 || len(word) < 2:
	case data[at-1] == '\\' && word[0] == 'u' && len(hexadecimal.run(word[1:])) >= 4:
		return len("u003e")
	case data[at-1] == '\\' && strings.IndexByte("nrt", word[0]) >= 0:
		return 1
	case data[at-1] == '%' && word[0] < '8' && len(hexadecimal.run(word)) >= 2:
		return 2
	}
	return 0
}

func (s shape) try(data []byte, start, from int) match {
	body := s.body.run(data[from:])
	end := from + len(body)
	if len(body) < s.least {
		return match{}
	}
	body = bytes.TrimRight(body, ".") // a sentence's
	// Where the alphabet has no separator, a key may be all letters, and words cannot be told from chance.
	if isSample(body) || s.body&(dash|slash) != 0 && isWords(body) || bytes.HasPrefix(data[end:], []byte("(")) {
		return match{end: end}
	}
	return keyAt(data, start, from+len(body), s.kind)
}

func keyAt(data []byte, start, end int, kind string) match {
	return match{start: start, end: end, kind: kind, key: data[start:end]}
}

// openClaims are in the web tokens that are meant to be seen: the samples of jwt.io, the RFCs
// and Supabase, and the key that a Supabase project gives to every browser.
var openClaims = []string{`"1234567890"`, `John Doe`, `example.com/is_root`, `supabase-demo`, `"role":"anon"`}

// webToken finds a signed JSON Web Token.
func webToken(data []byte, at int) match {
	token := bytes.TrimRight((urlSafe | dot).run(data[at:]), ".")
	end := at + len(token)
	if !isWebToken(token) {
		return match{end: end}
	}
	return keyAt(data, at, end, "a JSON Web Token")
}

func isWebToken(token []byte) bool {
	const leastSignature = 20
	parts := bytes.SplitN(token, []byte("."), 4)
	if len(parts) != 3 || len(parts[2]) < leastSignature || isSample(parts[2]) || isWords(parts[2]) {
		return false
	}
	claims, _ := base64.RawURLEncoding.AppendDecode(nil, parts[1]) // as far as they can be read
	return !containsAny(string(claims), openClaims)
}

// telegramToken finds a bot's number, a colon, and 35 characters that begin with AA.
func telegramToken(data []byte, at int) match {
	const leastDigits, length = 8, 35
	start := at - len(":") - leastDigits
	if start < 0 || data[at-1] != ':' || len(digit.run(data[start:at])) != leastDigits {
		return match{}
	}
	if body := urlSafe.run(data[at:]); len(body) == length && !isSample(body) {
		return keyAt(data, at, at+length, "a Telegram bot's token")
	}
	return match{}
}

// privateKey finds the lines of base64 after a header, however they are indented, quoted or escaped.
// A header alone is no key, and neither is the first line of one, which is much the same in all.
func privateKey(data []byte, at int) match {
	const (
		leastLine  = 20
		widestGap  = 160 // for headers such as Proc-Type and Comment
		leastWhole = 40
		leastCut   = 120
	)
	if bytes.Contains(data[max(0, at-len("-----END ENCRYPTED ")):at], []byte("-----END ")) {
		return match{}
	}
	at += len((letter | dash).run(data[at:])) // PRIVATE
	for at < len(data) && (data[at] == ' ' || (upper | dash).has(data[at])) && !bytes.HasSuffix(data[:at], []byte("-----")) {
		at++
	}
	m, last, least := match{end: at}, at, leastCut
	for ; at < len(data) && at-last < widestGap; at++ {
		if bytes.HasPrefix(data[at:], []byte("-----")) {
			if bytes.HasPrefix(data[at:], []byte("-----END")) && !containsAny(string(data[last:at]), []string{"...", "…"}) {
				least = leastWhole
			}
			break
		}
		line := base64Digits.run(data[at:])
		escape := escapeIn(data, at, line)
		if line, at = line[escape:], at+escape; len(line) >= leastLine && !isSample(line) && !isWords(line) {
			m.start, m.key, last = cmp.Or(m.start, at), append(m.key, line...), at+len(line)
		}
		at += max(len(line)-1, 0)
	}
	if len(m.key) < least {
		return match{end: m.end}
	}
	m.kind, m.end = "a private key", last
	return m
}
