package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"time"

	"amux/skills/bom"
)

// A token is all that a worker needs to join.
type token struct {
	Address string            `json:"address"`
	Name    string            `json:"name"`
	Secret  string            `json:"secret"`
	Pin     ed25519.PublicKey `json:"pin"` // the key in the server's certificate
}

const tokenFormat = "1"

var tokenShape = regexp.MustCompile(`^(amux(\d+)\.(.*))\.([0-9a-f]{8})$`)

// encode returns amux1.PAYLOAD.CHECKSUM. The checksum tells a badly copied token apart from
// one that the server does not know.
func (t token) encode() (string, error) {
	payload, err := json.Marshal(t)
	body := "amux" + tokenFormat + "." + base64.RawURLEncoding.EncodeToString(payload)
	return body + "." + checksum(body), err
}

func checksum(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }

var errMangledToken = errors.New("the join token is damaged or incomplete; copy the whole line that `amux worker add` printed")

// parseToken ignores white space, which terminals and files add. Its errors never quote the
// token.
func parseToken(text string) (t token, err error) {
	parts := tokenShape.FindStringSubmatch(strings.Join(strings.Fields(bom.Trim(text)), ""))
	if parts == nil || checksum(parts[1]) != parts[4] {
		return t, errMangledToken
	}
	if parts[2] != tokenFormat {
		return t, errors.New("a newer amux made the join token; upgrade amux on this machine")
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[3])
	if err != nil || json.Unmarshal(payload, &t) != nil {
		return t, errMangledToken
	}
	return t, nil
}

// digest is what the server keeps of a secret. It also names the worker's account.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

var errWrongServer = errors.New("its certificate is not the one that the join token pins")

// clientTLS trusts the pinned key and nothing else: no authority, name or date.
func (t token) clientTLS() *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the handshake still proves that the server holds the certificate's key
		VerifyConnection: func(state tls.ConnectionState) error {
			if !t.Pin.Equal(state.PeerCertificates[0].PublicKey) {
				return errWrongServer
			}
			return nil
		},
	}
}

// serverTLS makes a self-signed certificate. Workers check only its key.
func serverTLS(key ed25519.PrivateKey) (*tls.Config, error) {
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().AddDate(10, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
	}, err
}
