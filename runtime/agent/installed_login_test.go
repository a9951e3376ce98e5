//go:build agents

package agent

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"amux/skills"
)

const (
	claudeEndpoint   = `{"env": {"ANTHROPIC_BASE_URL": "<url>"}}`
	claudeTokens     = `{"claudeAiOauth": {"accessToken": "<key>", "refreshToken": "first", "expiresAt": 99999999999999, "scopes": ["user:inference"]}, "mcpOAuth": {"tracker": "not-lent"}}`
	openCodeProvider = `{"model": "mine/m1", "provider": {"mine": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "<url>/v1"%s}, "models": {"m1": {}}}}}`
	qwenProvider     = `{"security": {"auth": {"selectedType": "openai"}}, "model": {"name": "m1"}, %s"modelProviders": {"openai": [{"id": "m1", "baseUrl": "<url>/v1", "envKey": "MY_KEY"}]}}`
)

// A madeUpLogin is one way of being logged in. In its variables, ~ is the user's home.
type madeUpLogin struct {
	files      map[string]string
	env, entry variables // amux's own, and those of the agent's entry
}

var madeUpLogins = map[string]map[string]madeUpLogin{
	"claude": {
		"subscription": {files: map[string]string{".claude/settings.json": claudeEndpoint, ".claude/.credentials.json": claudeTokens}},
		"moved": {
			files: map[string]string{"other/settings.json": claudeEndpoint, "other/.credentials.json": claudeTokens},
			entry: variables{"CLAUDE_CONFIG_DIR": "~/other"},
		},
		"console": {files: map[string]string{".claude/settings.json": claudeEndpoint, ".claude.json": `{"primaryApiKey": "<key>", "projects": {"not-lent": {}}}`}},
		"helper":  {files: map[string]string{".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "<url>"}, "apiKeyHelper": "cat ~/key"}`, "key": "<key>\n"}},
	},
	"opencode": {
		"moved": {
			files: map[string]string{"settings.json": fmt.Sprintf(openCodeProvider, ""), "data/opencode/auth.json": `{"mine": {"type": "api", "key": "<key>"}}`},
			env:   variables{"XDG_DATA_HOME": "~/data", "OPENCODE_CONFIG": "~/settings.json"},
		},
		"file": {files: map[string]string{".config/opencode/opencode.json": fmt.Sprintf(openCodeProvider, `, "apiKey": "{file:~/key}"`), "key": "<key>\n"}},
		"variable": {
			files: map[string]string{".config/opencode/opencode.json": fmt.Sprintf(openCodeProvider, `, "apiKey": "{env:MY_KEY}"`)},
			env:   variables{"MY_KEY": modelKey},
		},
	},
	"qwen": {
		"moved":    {files: map[string]string{"other/settings.json": fmt.Sprintf(qwenProvider, `"env": {"MY_KEY": "<key>"}, `)}, entry: variables{"QWEN_HOME": "~/other"}},
		"dotenv":   {files: map[string]string{".qwen/settings.json": fmt.Sprintf(qwenProvider, ""), ".env": "OTHER=not-lent\nexport MY_KEY=<key>\n"}},
		"variable": {files: map[string]string{".qwen/settings.json": fmt.Sprintf(qwenProvider, "")}, env: variables{"MY_KEY": modelKey}},
	},
}

// Each login answers with no config, and the agent's shell finds nothing else of its user's.
func TestInstalledLogins(t *testing.T) {
	for preset, logins := range madeUpLogins {
		for name, login := range logins {
			t.Run(preset+"/"+name, func(t *testing.T) {
				s, config := newStage(t, preset), Config{Preset: preset, Env: variables{}}
				s.plant(s.user, login.files)
				s.standInForIssuers() // Claude Code asks about the account
				for _, dir := range []string{".claude/projects/p", "other", ".qwen", ".local/share/opencode", ".config/opencode", "data/opencode"} {
					s.plant(s.user, map[string]string{dir + "/transcript": "not-lent"})
				}
				for name, value := range login.env {
					t.Setenv(name, strings.Replace(value, "~", s.user, 1))
				}
				for name, value := range login.entry {
					config.Env[name] = strings.Replace(value, "~", s.user, 1)
				}
				before, r := contents(s.user), newRig(t, config)
				conn := r.start(Spec{Permission: skills.Full, Workspace: s.workspace})
				var theirs []string
				for path := range before {
					theirs = append(theirs, "'"+path+"'")
				}
				s.plant(s.workspace, map[string]string{"try.sh": fmt.Sprintf("{ env; cat %s; grep -Rh not-lent '%s'/* ~/.claude.json; echo looked; } >found",
					strings.Join(theirs, " "), conn.Folder())})
				s.runs(conn, "sh try.sh")
				told := string(must(os.ReadFile(s.workspace + "/found")))
				contains(t, told, "looked")
				lacks(t, told, "not-lent")
				equal(t, s.request().Authorization, "Bearer "+modelKey)
				equal(t, conn.Close(), nil)
				unchanged(t, before, s.user)
			})
		}
	}
}

// A conversation that began outside the sandbox goes on inside.
func TestInstalledResumeInTheSandbox(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		s.plant(s.user, s.login)
		home, spec := t.TempDir(), expert()
		for _, text := range []string{"Said outside.", "Said inside.", "Said again."} {
			config := Config{Preset: s.config.Preset, Sandbox: new(spec.Resume != "")}
			r := newRigWith(t, LocalOptions{Home: home, Agents: map[string]Config{"a": config}})
			conn := r.start(spec)
			equal(t, conn.Resumed(), spec.Resume != "")
			r.say(conn, text)
			spec.Resume = conn.ID()
			equal(t, conn.Close(), nil)
		}
		contains(t, s.request().Text(), "Said outside.", "Said inside.")
	})
}

// An agent that finds its token expired renews it, and its user has the new one.
func TestInstalledRenewsItsLogin(t *testing.T) {
	expired := map[string]map[string]string{
		"claude": {".claude/settings.json": claudeEndpoint, ".claude/.credentials.json": strings.NewReplacer("<key>", "stale", "99999999999999", "1").Replace(claudeTokens)},
		"opencode": {
			".config/opencode/opencode.json":  `{"model": "xai/m1", "provider": {"xai": {"options": {"baseURL": "<url>/v1"}, "models": {"m1": {}}}}}`,
			".local/share/opencode/auth.json": `{"xai": {"type": "oauth", "access": "stale", "refresh": "first", "expires": 1}, "other": {"type": "api", "key": "not-lent"}}`,
		},
		"qwen": {
			".qwen/settings.json":    `{"security": {"auth": {"selectedType": "qwen-oauth"}}}`,
			".qwen/oauth_creds.json": `{"access_token": "stale", "refresh_token": "first", "expiry_date": 1, "token_type": "Bearer", "resource_url": "<url>/v1", "id": "not-lent"}`,
		},
	}
	onEachAgent(t, func(t *testing.T, s *stage) {
		s.plant(s.user, expired[s.config.Preset])
		s.standInForIssuers()
		r := newRig(t, Config{Preset: s.config.Preset})
		conn := r.start(Spec{})
		_, err := askText(t.Context(), conn, "Hello.", nil)
		equal(t, err == nil || s.config.Preset == "opencode", true) // its client for xAI wants more of an answer than the stand-in gives
		equal(t, s.request().Authorization, "Bearer "+modelKey)
		equal(t, conn.Close(), nil)
		theirs := fmt.Sprint(contents(s.user))
		contains(t, theirs, `"`+modelKey+`"`, `"second"`, "not-lent")
		lacks(t, theirs, `"stale"`, `"first"`)
	})
}

// standInForIssuers sets a proxy that answers in the place of each agent's issuer of tokens, and forwards nothing.
func (s *stage) standInForIssuers() {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "issuer"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"platform.claude.com", "api.anthropic.com", "auth.x.ai", "chat.qwen.ai"},
	}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	issuer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.HasSuffix(r.URL.Path, "/token") || !strings.Contains(string(body), "first") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, object{
			"access_token": modelKey, "refresh_token": "second", "expires_in": 3600, "token_type": "Bearer", "scope": "user:inference", "resource_url": s.url + "/v1",
		})
	}))
	issuer.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	issuer.StartTLS()
	s.Cleanup(issuer.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		agent, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		server := must(net.Dial("tcp", issuer.Listener.Addr().String()))
		_, _ = io.WriteString(agent, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, agent); _ = server.Close() }()
		_, _ = io.Copy(agent, server)
		_ = agent.Close()
	}))
	s.Cleanup(proxy.Close)
	trusted := filepath.Join(s.TempDir(), "issuer.pem")
	equal(s, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600), nil)
	s.Setenv("HTTPS_PROXY", proxy.URL)
	s.Setenv("NODE_EXTRA_CA_CERTS", trusted)
}
