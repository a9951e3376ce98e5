package web

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"amux/bridge"
	"amux/bridge/web/page"
)

// A gate decides which requests reach the pages. Any process on this machine can reach the port, and any site that
// the owner visits can have their browser send to it.
type gate struct {
	entrance Entrance
	// browsers holds each one that was let in, by the digest of its cookie. They end with this process: while it is
	// down, another could take its port and be sent the cookies.
	browsers sync.Map
}

// A browser sends its cookie to every port of this machine, where an agent may be listening. So the page's
// script also keeps a key where no other port can read it, and adds that to each form.
type browser struct {
	key atomic.Pointer[[sha256.Size]byte]
}

// sent reports whether a form with this key can be the browser's own. The first key is the only one from then on.
func (b *browser) sent(key string) bool {
	digest := sha256.Sum256([]byte(key))
	if key != "" {
		b.key.CompareAndSwap(nil, &digest)
	}
	known := b.key.Load()
	return known == nil || *known == digest
}

const policy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'; "

var headers = map[string]string{
	"Content-Security-Policy":      policy + "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin", // with no-referrer, a form would send no Origin
	"X-Content-Type-Options":       "nosniff",
	"X-DNS-Prefetch-Control":       "off",
}

// guard logs nothing, since an address may hold a link's secret.
func (g *gate) guard(pages http.Handler, usual bridge.Language) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		secret, isLink := strings.CutPrefix(r.URL.Path, linkPath)
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch l := languageOf(r, usual); {
		case !isLoopback(hostOf(r).Hostname()): // another site's name can be made to lead here
			http.Error(w, "amux answers only at 127.0.0.1 or localhost.", http.StatusForbidden)
		case !reads && r.Header.Get("Origin") != "http://"+r.Host:
			http.Error(w, "amux takes a form only from its own page.", http.StatusForbidden)
		case r.URL.Path == "/healthz" && reads:
			fmt.Fprintln(w, "ok")
		case isLink && r.Method == http.MethodGet && g.entrance.use(secret):
			g.admit(w, r)
			entering(w, l)
		case g.browserOf(r) == nil:
			locked(w, l, isLink)
		case isLink:
			entering(w, l)
		default:
			pages.ServeHTTP(w, r)
		}
	})
}

func hostOf(r *http.Request) *url.URL { return &url.URL{Host: r.Host} }

// cookieName has the port, since a browser keeps one set of cookies for all the ports of a host.
func cookieName(r *http.Request) string { return "amux-" + hostOf(r).Port() }

func (g *gate) admit(w http.ResponseWriter, r *http.Request) {
	value := rand.Text()
	g.browsers.Store(sha256.Sum256([]byte(value)), &browser{})
	http.SetCookie(w, &http.Cookie{Name: cookieName(r), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

// browserOf returns nil if the request has no cookie that was given out.
func (g *gate) browserOf(r *http.Request) *browser {
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		if b, known := g.browsers.Load(sha256.Sum256([]byte(cookie.Value))); known {
			return b.(*browser)
		}
	}
	return nil
}

func entering(w http.ResponseWriter, l bridge.Language) {
	body, err := page.Part(l, "entering", nil)
	writeHTML(w, http.StatusOK, body, err)
}

// locked holds its own style, since without the cookie no other file loads.
func locked(w http.ResponseWriter, l bridge.Language, byLink bool) {
	w.Header().Set("Content-Security-Policy", policy+"style-src 'unsafe-inline'")
	body, err := page.Alone(l, "amux", "locked", byLink)
	writeHTML(w, http.StatusUnauthorized, body, err)
}
