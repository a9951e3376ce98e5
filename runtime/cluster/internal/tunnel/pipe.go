package tunnel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	maxChunk   = 16 << 10
	maxFrame   = 128 << 10
	laneFrames = 32 // sent and not yet acknowledged
	// numberHeader numbers a lane's frames from 1. The reader uses it to drop duplicates, because
	// JetStream's own deduplication only covers a time window.
	numberHeader = "Amux-Frame"
	// errLaneFull is JetStream's code for a message that a stream's limits refuse.
	errLaneFull jetstream.ErrorCode = 10077
)

// A lane is one direction of one pipe.
type lane struct {
	writer       Side
	tunnel, kind string
}

func (l lane) subject() string { return string(l.writer) + "." + l.tunnel + "." + l.kind }
func (l lane) reader() string  { return l.tunnel + "-" + l.kind }

// A pipe turns what is written to conn into numbered frames, and frames into what is read from it.
type pipe struct {
	conn    net.Conn
	out, in lane
	close   func()

	outbox, inbox  chan []byte
	frame          []byte // taken from outbox, and not known to be stored
	sent, received uint64
}

func newPipe(out, in lane) *pipe {
	conn, inside := net.Pipe()
	p := &pipe{conn: conn, out: out, in: in, outbox: make(chan []byte, 64), inbox: make(chan []byte)}
	closed := make(chan struct{})
	var copying sync.WaitGroup
	copying.Go(func() { p.fillOutbox(inside, closed) })
	copying.Go(func() { p.emptyInbox(inside, closed) })
	p.close = sync.OnceFunc(func() {
		close(closed)
		_ = inside.Close()
		copying.Wait()
	})
	return p
}

func (p *pipe) fillOutbox(from net.Conn, closed <-chan struct{}) {
	defer close(p.outbox)
	chunk := make([]byte, maxChunk)
	for {
		n, err := from.Read(chunk)
		if err != nil {
			return
		}
		select {
		case p.outbox <- bytes.Clone(chunk[:n]):
		case <-closed:
			return
		}
	}
}

func (p *pipe) emptyInbox(to net.Conn, closed <-chan struct{}) {
	for {
		select {
		case data := <-p.inbox:
			_, _ = to.Write(data) // send reports a closed conn
		case <-closed:
			return
		}
	}
}

// send keeps one frame in flight, so that none can overtake another.
func (p *pipe) send(ctx context.Context, js jetstream.JetStream) error {
	for {
		if p.frame == nil {
			if err := p.gather(ctx); err != nil {
				return err
			}
		}
		number := nats.Header{numberHeader: {strconv.FormatUint(p.sent+1, 10)}}
		_, err := js.PublishMsg(ctx, &nats.Msg{Subject: p.out.subject(), Header: number, Data: p.frame})
		if refused, ok := errors.AsType[*jetstream.APIError](err); ok && refused.ErrorCode == errLaneFull {
			time.Sleep(20 * time.Millisecond)
			continue
		} else if err != nil {
			return err
		}
		p.frame, p.sent = nil, p.sent+1
	}
}

// gather waits for something to send, and makes one frame of all that is waiting.
func (p *pipe) gather(ctx context.Context) error {
	select {
	case p.frame = <-p.outbox:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if p.frame == nil {
		return ErrBroken
	}
	for len(p.outbox) > 0 && len(p.frame)+maxChunk <= maxFrame {
		p.frame = append(p.frame, <-p.outbox...)
	}
	return nil
}

// receive creates a new consumer each time, so that it starts at the oldest unacknowledged
// frame, even if frames were in flight when the last connection broke.
func (p *pipe) receive(ctx context.Context, js jetstream.JetStream) error {
	stream := string(p.in.writer)
	if err := js.DeleteConsumer(ctx, stream, p.in.reader()); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	consumer, err := js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{Durable: p.in.reader(), FilterSubject: p.in.subject()})
	if err != nil {
		return err
	}
	frames, err := consumer.Messages(jetstream.PullMaxMessages(2 * laneFrames))
	if err != nil {
		return err
	}
	defer frames.Stop()
	for {
		frame, err := frames.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if err := p.take(ctx, frame.Headers().Get(numberHeader), frame.Data()); err != nil {
			return err
		}
		if err := frame.Ack(); err != nil {
			return err
		}
	}
}

// take passes on the next frame, and drops a duplicate.
func (p *pipe) take(ctx context.Context, label string, data []byte) error {
	number, err := strconv.ParseUint(label, 10, 64)
	if err != nil || number > p.received+1 {
		return fmt.Errorf("%w: frame %.20q came after %d", ErrBroken, label, p.received)
	}
	if number <= p.received {
		return nil
	}
	select {
	case p.inbox <- data:
		p.received++
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
