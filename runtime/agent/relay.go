package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/coder/acp-go-sdk"
)

// Relay copies the agent's output to a driver on another machine until it ends,
// and returns why it did. That driver is not told this machine's secrets, so
// they are masked here in what it would quote: errors, and lines that are not JSON.
func (p *Process) Relay(driver io.Writer) error {
	// Each flush comes when the agent has no more to say, so a burst travels together.
	out := bufio.NewWriterSize(driver, 64<<10)
	lines := bufio.NewScanner(flushFirst{p, out})
	lines.Buffer(make([]byte, 64<<10), maxMessageBytes)
	for lines.Scan() {
		_, _ = out.Write(p.masked(p.scrub(lines.Bytes()))) // out keeps its first error
		if err := out.WriteByte('\n'); err != nil {
			return err
		}
	}
	return errors.Join(whyEnded(lines), out.Flush())
}

func (p *Process) masked(line []byte) []byte {
	var response struct {
		Version string            `json:"jsonrpc"`
		ID      json.RawMessage   `json:"id"`
		Error   *acp.RequestError `json:"error"`
	}
	if _, garbled := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &response)); garbled {
		return []byte(p.secrets.quote(string(line)))
	} else if response.Error == nil {
		return line
	}
	response.Error = &acp.RequestError{Code: response.Error.Code, Message: p.reason(response.Error)}
	line, _ = json.Marshal(response) // it has just been JSON
	return line
}

type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(data []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(data)
}
