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
