package agent

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"amux/skills/shorten"
)

const (
	maxLoggedLines = 1000     // of one process
	maxLineBytes   = 16 << 10 // read of one line; far above maxQuoteBytes, so a secret is masked before it is cut
	maxQuoteBytes  = 600
	crashLines     = 5
	minSecretBytes = 4 // masking anything shorter would only garble the text
)

// A stderrLog sends an agent's stderr to the log, and keeps the last lines to explain a crash.
type stderrLog struct {
	log     zerolog.Logger
	secrets secretValues

	line  []byte
	count int
	last  []string
}

func (s *stderrLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		s.line = append(s.line, piece[:min(len(piece), maxLineBytes-len(s.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *stderrLog) endLine() {
	line := s.secrets.quote(string(s.line))
	s.line = s.line[:0]
	if line == "" {
		return
	}
	s.last = append(s.last[max(0, len(s.last)-crashLines+1):], line)
	switch s.count++; {
	case s.count <= maxLoggedLines:
		s.log.Info().Str("stderr", line).Send()
	case s.count == maxLoggedLines+1:
		s.log.Warn().Msg("the rest of this agent's stderr is not logged")
	}
}

func (s *stderrLog) lastLines() string { return strings.Join(s.last, " | ") }

// secretValues must not get from an agent into a log or an error, longest first.
type secretValues []string

var secretName = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD)$`)

// secretsIn returns known, and the values of the variables that are named like secrets.
func secretsIn(env []string, known ...string) secretValues {
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); secretName.MatchString(name) {
			known = append(known, strings.TrimSpace(value))
		}
	}
	slices.SortFunc(known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(known, func(value string) bool { return len(value) < minSecretBytes })
}

// quote makes an agent's words fit for a message: masked, short and on one line.
func (s secretValues) quote(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return strings.ToValidUTF8(shorten.Bytes(oneLine(text), maxQuoteBytes, "…"), "")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// minLongSecretBytes sets real keys apart from words that stand in for one, such as ollama.
const minLongSecretBytes = 16

// scrub masks the secrets in a line of a preset's output. Claude Code puts its
// endpoint's complaint about a key, key and all, into the reply.
func (p *Process) scrub(line []byte) []byte {
	for _, secret := range p.secrets {
		if p.Setup.Preset && len(secret) >= minLongSecretBytes && bytes.Contains(line, []byte(secret)) {
			line = bytes.ReplaceAll(line, []byte(secret), []byte("***"))
		}
	}
	return line
}
