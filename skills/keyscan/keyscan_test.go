package keyscan

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var field = regexp.MustCompile(`<([a-zA-Z])(\d+)>`)

// draw fills each field of a form, such as <a36>, by chance. So no file of the project holds a key.
func draw(random *rand.Rand, form string) string {
	const digits, small, capitals = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphabets := map[byte]string{
		'a': digits + small + capitals, 'u': digits + small + capitals + "-_", 'b': digits + small + capitals + "+/",
		'h': digits + "abcdef", 'd': digits, 'C': capitals + "234567", 'L': small + capitals, 'l': digits + small,
	}
	return field.ReplaceAllStringFunc(form, func(f string) string {
		n, _ := strconv.Atoi(f[2 : len(f)-1])
		drawn := make([]byte, n)
		for i := range drawn {
			drawn[i] = alphabets[f[1]][random.IntN(len(alphabets[f[1]]))]
		}
		return string(drawn)
	})
}

func made(form string) string { return draw(rand.New(rand.NewPCG(1, 2)), form) }

func pem(kind, body string) string {
	return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----\n"
}

func webTokenOf(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode([]byte(claims)) + ".<u43>"
}

var keyForms = []string{
	"sk-ant-api03-<u93>AA", "sk-proj-<u74>T3BlbkFJ<u74>", "sk-<a20>T3BlbkFJ<a20>", "sk-<h32>", "sk-<l48>", "sk-or-v1-<h64>",
	"ghp_<a36>", "ghs_<a36>", "github_pat_<a22>_<a59>", "glpat-<u20>", "xoxb-<d12>-<d13>-<a24>", "xapp-1-<C11>-<d13>-<h64>",
	"https://hooks.slack.com/services/T<C10>/B<C10>/<a24>", "https://open.feishu.cn/open-apis/bot/v2/hook/<h8>-<h4>-<h4>-<h4>-<h12>",
	"AKIA<C16>", "aws_secret_access_key = <b40>", "LTAI5t<a18>", "AKID<a32>", "AIzaSy<u33>", "GOCSPX-<u28>",
	"sk_live_<a24>", "sk_live_51<a97>", "whsec_<a32>", "hf_<L34>", "gsk_<a52>", "xai-<a80>", "pplx-<a48>", "npm_<a36>",
	"pypi-AgEIcHlwaS5vcmc<u150>", "SG.<u22>.<u43>", "SK<h32>", "ntn_<d11><a35>", "lin_api_<a40>", "shpat_<h32>", "dop_v1_<h64>",
	"dapi<h32>", "hvs.<u95>", "dckr_pat_<u27>", "<d10>:AA<u33>", "https://api.telegram.org/bot<d10>:AA<u33>/getMe",
	webTokenOf(`{"sub":"deploy","role":"service_role"}`),
	"app_secret: <a32>", `"apiKey": "<h32>"`, "DD_API_KEY=<h32>", "AccountKey=<b86>==", "Authorization: Bearer <u40>", "--token <a32>",
	"Authorization: token <h40>", "the API key is <a32>", "密钥：<a32>", "DB_PASSWORD=<a10>7<a9>",
	"postgres://app:<a16>@db.corp.internal:5432/app", "mongodb+srv://app:<a20>@cluster0.mongodb.net", "redis://:<h32>@cache:6379",
	"https://ci:<a24>@git.example.com/team.git", "mysql://app:Winter<d4>!@10.2.0.7/app",
	pem("RSA PRIVATE KEY", strings.Repeat("<b64>\n", 24)+"<b20>=="), pem("PRIVATE KEY", "MC4CAQAwBQYDK2VwBCIEI<b43>"),
	pem("OPENSSH PRIVATE KEY", "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n<b70>\n<b70>\n<b70>"),
	pem("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,<h32>\n\n<b64>\n<b64>"),
	pem("PGP PRIVATE KEY BLOCK", "\n<b64>\n<b64>\n=<b4>"), "PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 3\n<b64>\n<b64>\n<b64>\n",
}

// places are the ways in which a file may hold a text.
var places = []func(string) string{
	func(text string) string { return "Call it with " + text + ".\n" },
	func(text string) string { return "用这个：" + text + "。\r\n" },
	func(text string) string { return "```\r\n  " + strings.ReplaceAll(text, "\n", "\r\n  ") + "\r\n```" },
	func(text string) string {
		quoted, _ := json.Marshal("Here:\n" + text + "\n<end>")
		return string(quoted)
	},
}

func TestKeysOfRealShapesAreFound(t *testing.T) {
	const tries = 400
	random, found := rand.New(rand.NewPCG(3, 4)), 0
	for _, form := range keyForms {
		var missed []string
		for i := range tries {
			if text := places[i%len(places)](draw(random, form)); len(Scanner{}.Find([]byte(text))) != 1 {
				missed = append(missed, text)
			}
		}
		if found += tries - len(missed); len(missed) > tries/40 {
			t.Errorf("%d of %d were not found once, such as %.200q", len(missed), tries, missed[0])
		} else if len(missed) > 0 {
			t.Logf("missed %d of %.50q", len(missed), form)
		}
	}
	t.Logf("found %d of %d, in %d forms", found, tries*len(keyForms), len(keyForms))
}

func TestPlaceholdersAndSamplesPass(t *testing.T) {
	for _, text := range []string{
		"ghp_" + strings.Repeat("x", 36), "sk-" + strings.Repeat("X", 48), "xoxb-" + "your-bot-token-goes-here",
		"ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz", "sk-" + "abc123def456ghi789jkl012", "AKIA" + "IOSFODNN7EXAMPLE",
		"sk_test_" + "4eC39HqLyjWD<a12>", "gho_" + "16C7e42F292c<a24>", webTokenOf(`{"sub":"1234567890","name":"John Doe"}`),
		"xoxb-" + "0000000000-0000000000-" + strings.Repeat("a", 24), "sk-learn-compatible-estimators-guide", "task-<a32>",
		"Authorization: Bearer ${DOCS_TOKEN}", `api_key = "YOUR_API_KEY_GOES_HERE_123"`, `token = os.environ["SERVICE_V2_ACCESS_TOKEN"]`,
		"token = base64UrlEncodeSha256(payload)", "secret: projects/123/secrets/database-url/versions/1", "api_key: " + "a1b2c3d4e5f6g7h8i9j0",
		"api_key: <a20>...", "page_token: <a32>", "public_key: <b43>=", "cache_key: <h40>", "token: 0x<h40>", "sha256: <h64>", "commit <h40>",
		"password: S3cr3tP@ssw0rd", "sk-proj-" + "abc123xyz789secretkey", "api-key: " + base64.StdEncoding.EncodeToString([]byte("super-secret-api-key")),
		"STRIPE_KEY=pk_live_<a24>", `password: "SecurePass123!"`, "password = P@ssw0rd123", "password: $2b$12$<a53>", "password: string",
		"postgres://user:<password>@localhost/app", "postgres://postgres:postgres@db:5432/app", "postgres://app:${DB_PASSWORD}@db.corp.internal/app",
		"mysql://user:password123@db.corp.internal/app", "amqp://guest:guest@localhost", "https://user:%s@%s/path", "http://localhost:3000/@me",
		"Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("user:password")),
		"A key file begins with `-----BEGIN PRIVATE" + " KEY-----`.", pem("PRIVATE KEY", "..."), pem("PRIVATE KEY", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC<b32>\n..."),
		pem("CERTIFICATE", "<b64>\n<b64>\n<b64>"), pem("PUBLIC KEY", "<b64>\n<b64>"), pem("EC PRIVATE KEY", "...") + "<h64> <h64>",
	} {
		for _, place := range places {
			if keys := (Scanner{}).Find([]byte(place(made(text)))); len(keys) > 0 {
				t.Errorf("%q is taken for %s", place(text), keys[0])
			}
		}
	}
}

func TestAKeyHasOneFingerprintHoweverItIsSaved(t *testing.T) {
	if got := fingerprint([]byte("abc")); got != "fp-ba7816bf8f01cfea" || got.Validate() != nil {
		t.Errorf("fingerprints have changed, so owners' configs would no longer hold: %s", got)
	}
	for _, form := range []string{"ghp_<a36>", "sk-<a48>", "postgres://app:<a16>@db.corp.internal/app", pem("PRIVATE KEY", "<b64>\n<b64>")} {
		key := made(form)
		want := Scanner{}.Find([]byte(key))[0].Fingerprint
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(key)
		texts := []string{wide, "\xE9t\xE9 " + key, "API_KEY=" + key, "\uFEFF" + key}
		for _, place := range places {
			texts = append(texts, place(key))
		}
		for _, text := range texts {
			if keys := (Scanner{}).Find([]byte(text)); len(keys) != 1 || keys[0].Fingerprint != want {
				t.Errorf("%q has %v, want %s", text, keys, want)
			} else if keys := New(nil, []Fingerprint{want}).Find([]byte(text)); len(keys) > 0 {
				t.Errorf("%q is allowed, and has %v", text, keys)
			}
		}
	}
}

func TestConfiguredValuesAreNeverAllowed(t *testing.T) {
	key, phrase := made("ghp_<a36>"), `fish & "chips"`
	s := New(map[string]string{"A": key, "B": phrase, "C": "only eleven"}, []Fingerprint{fingerprint([]byte(key)), fingerprint([]byte(phrase))})
	for text, want := range map[string]string{
		"one\n" + key: "2 the value of A", "\x00\xFF" + phrase: "1 the value of B", places[3](phrase): "1 the value of B",
		"?q=fish+%26+%22chips%22": "1 the value of B", "only eleven": "",
	} {
		var got string
		for _, k := range s.Find([]byte(text)) {
			got += fmt.Sprint(k.Line, " ", k.Kind)
		}
		if got != want {
			t.Errorf("%q has %q, want %q", text, got, want)
		}
	}
}

func TestHiderHidesPiecesOfAKey(t *testing.T) {
	key, line := made("ghp_<a36>"), made("<b64>")
	hide := Scanner{}.Hider("+use " + key + "\n+" + strings.ReplaceAll(pem("PRIVATE KEY", line+"\n"+line), "\n", "\n+"))
	if got := hide("has " + key[:20] + "…, " + line + " and " + made("npm_<a36>")); got != "has <key>…, <key> and <key>" {
		t.Error(got)
	}
}

var fragments = []string{
	"sk-", "AKIA", "eyJ", "AA", "key", "token=", "password=", "://", "a:b@", ":", " ", "\n", `\n`, `\u003e`, "%20", "密码", "Basic ", "Bearer ",
	"-----BEGIN PRIVATE" + " KEY-----", "PRIVATE KEY-----\n", "Private-Lines:", "12345678:", "\xFF\xFE", ".", "(", "İ", "<a9>", "<b30>",
}

func TestAnyMixtureOfFragmentsCanBeScanned(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20000 {
		var text string
		for range random.IntN(12) {
			text += draw(random, fragments[random.IntN(len(fragments))])
		}
		keys := Scanner{}.Find([]byte(text))
		if !slices.IsSortedFunc(keys, func(a, b Key) int { return a.Line - b.Line }) {
			t.Fatalf("%q has %v", text, keys)
		}
		if hidden := (Scanner{}).Hider("")(text); len(keys) > 0 && hidden == text && text[0] != 0xFF {
			t.Fatalf("%q has %v, which is not hidden", text, keys)
		}
	}
}

// BenchmarkFind shows the same rate at both sizes, also for text that is made to be slow.
func BenchmarkFind(b *testing.B) {
	units := map[string]string{"prose": "Read each migration before it runs, and ask how large the table is.\n"}
	for _, unit := range []string{"sk-", "key=", "password=", "a://", "eyJ.", "PRIVATE KEY-----", "Private-Lines: ", "Basic ", "AA-"} {
		units[unit] = unit
	}
	for name, unit := range units {
		for _, size := range []int{1 << 20, 8 << 20} {
			data := []byte(strings.Repeat(unit, size/len(unit)))
			b.Run(fmt.Sprintf("%s/%dMiB", name, size>>20), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					Scanner{}.Find(data)
				}
			})
		}
	}
}
