package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/cluster/internal/tunnel"
	"amux/runtime/turn"
)

// A fileReply answers a request to filePath. That to a GET is followed by Size bytes.
type fileReply struct {
	Attachment agent.Attachment `json:",omitzero"`
	Name       string           `json:",omitempty"`
	Size       int              `json:",omitempty"`
	Refusal    *refusal.Error   `json:",omitempty"`
}

// workerFiles are the agent.Files of a launch on a worker.
type workerFiles struct{ launch *launch }

func (w workerFiles) Attach(ctx context.Context, name string, content io.Reader, room int) (agent.Attachment, error) {
	query := url.Values{"name": {turn.FileName(name)}, "room": {strconv.Itoa(room)}}
	source := &watchedReader{Reader: io.LimitReader(content, turn.MaxFileBytes+1), failed: make(chan error, 1)}
	reply, _, err := w.call(ctx, http.MethodPost, query, source)
	select {
	case err = <-source.failed: // the download broke, and not the link
	default:
	}
	return reply.Attachment, err
}

// A watchedReader reports the first error of a reader that another goroutine reads.
type watchedReader struct {
	io.Reader
	failed chan error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF && len(r.failed) == 0 {
		r.failed <- err
	}
	return n, err
}

func (w workerFiles) Fetch(ctx context.Context, path string) (turn.SentFile, error) {
	reply, data, err := w.call(ctx, http.MethodGet, url.Values{"path": {path}}, nil)
	return turn.SentFile{Name: turn.FileName(reply.Name), Data: data}, err
}

func (w workerFiles) MarkSent(ctx context.Context, content agent.Digest) error {
	_, _, err := w.call(ctx, http.MethodPut, nil, bytes.NewReader(content[:]))
	return err
}

func (w workerFiles) call(ctx context.Context, method string, query url.Values, body io.Reader) (reply fileReply, data []byte, _ error) {
	p := w.launch
	request, err := http.NewRequestWithContext(ctx, method, tunnel.URL(filePath+p.id)+"?"+query.Encode(), body)
	if err != nil {
		return reply, nil, err
	}
	response, err := p.link.tunnel.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		data, err = readFileReply(response.Body, &reply)
	}
	switch {
	case ctx.Err() != nil:
		return reply, nil, context.Cause(ctx)
	case err != nil:
		return reply, nil, p.lost(err)
	case reply.Refusal != nil:
		return reply, nil, p.refused(reply.Refusal)
	}
	return reply, data, nil
}

func readFileReply(stream io.Reader, reply *fileReply) ([]byte, error) {
	rest, err := readHead(stream, reply)
	if err != nil {
		return nil, err
	} else if reply.Size < 0 || reply.Size > turn.MaxFileBytes {
		return nil, fmt.Errorf("it offered a file of %d bytes", reply.Size)
	}
	data := make([]byte, reply.Size)
	_, err = io.ReadFull(rest, data)
	return data, err
}

func (h *host) serveFile(w http.ResponseWriter, request *http.Request) {
	reply, data, err := h.moveFile(request)
	if err != nil {
		reply, data = fileReply{Refusal: refusal.From(err)}, nil
	}
	head, _ := json.Marshal(reply) // it is plain data
	_, _ = w.Write(head)           // if these fail, the server is not waiting
	_, _ = w.Write(data)
}

func (h *host) moveFile(request *http.Request) (reply fileReply, data []byte, err error) {
	var process *agent.Process
	if launch := h.launch(request.PathValue("launch")); launch != nil {
		process = launch.process.Load()
	}
	if process == nil {
		return reply, nil, refusal.New(refusal.NotFound, "the agent has ended")
	}
	ctx, query := request.Context(), request.URL.Query()
	switch request.Method {
	case http.MethodPost:
		room, _ := strconv.Atoi(query.Get("room")) // with none, the prompt gets an excerpt
		reply.Attachment, err = process.Files.Attach(ctx, query.Get("name"), request.Body, room)
		return reply, nil, err
	case http.MethodPut:
		var content agent.Digest
		if _, err := io.ReadFull(request.Body, content[:]); err != nil {
			return reply, nil, err
		}
		return reply, nil, process.Files.MarkSent(ctx, content)
	}
	file, err := process.Files.Fetch(ctx, query.Get("path"))
	return fileReply{Name: file.Name, Size: len(file.Data)}, file.Data, err
}
