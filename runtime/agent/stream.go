package agent

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/coder/acp-go-sdk"
)

const maxMessageBytes = 64 << 20

// A message is a line of JSON-RPC, as far as the driver reads it. Decoding
// drops the large fields, such as a tool's input and output.
type message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method"`
	Params struct {
		Update *update `json:"update,omitempty"`
		permissionRequest
	} `json:"params"`
}

// receive reads the agent's output until it ends, and returns why it did. The
// SDK gives up on a burst of notifications or a line over 10 MiB, so it gets
// only responses, and requests without their large fields.
func (c *Conn) receive(sdk io.Writer) error {
	lines := bufio.NewScanner(c.process)
	lines.Buffer(nil, maxMessageBytes)
	notJSON := &stderrLog{log: c.log, secrets: c.process.secrets}
	for lines.Scan() {
		var m message
		line := c.process.scrub(lines.Bytes())
		if _, garbled := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &m)); garbled {
			_, _ = fmt.Fprintf(notJSON, "%s\n", line)
			continue
		}
		if err := c.route(m, line, sdk); err != nil {
			return err
		}
	}
	return whyEnded(lines)
}

func whyEnded(lines *bufio.Scanner) error {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a message of over %d MiB", maxMessageBytes>>20)
	}
	return cmp.Or(lines.Err(), errors.New("its output ended"))
}

func (c *Conn) route(m message, line []byte, sdk io.Writer) error {
	t := c.turn.Load()
	if t != nil {
		t.watchdog.Reset(c.timeouts.silence)
	}
	switch {
	case m.ID != nil && m.Method != "":
		return json.NewEncoder(sdk).Encode(m)
	case m.ID != nil:
		if t != nil {
			t.answered(m.ID)
		}
		_, err := fmt.Fprintf(sdk, "%s\n", line)
		return err
	case t != nil && m.Method == acp.ClientMethodSessionUpdate && m.Params.Update != nil:
		return t.apply(*m.Params.Update)
	}
	return nil
}

// outbound carries the SDK's messages to the agent, one in each Write.
type outbound struct{ *Conn }

func (o outbound) Write(line []byte) (int, error) {
	var m message
	if t := o.turn.Load(); t != nil && json.Unmarshal(line, &m) == nil && m.Method == acp.AgentMethodSessionPrompt {
		t.begin(m.ID)
	}
	n, err := o.process.Write(line)
	if err != nil {
		_ = o.Close() // an agent that cannot be told anything is of no more use
	}
	return n, err
}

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
