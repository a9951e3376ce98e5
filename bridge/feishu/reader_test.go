package feishu

import (
	"io"
	"testing"

	"github.com/rs/zerolog"

	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
	standin "amux/testdata/standin/feishu"
)

// The bytes allocated, the stand-in's among them, stay far below the file's size.
func BenchmarkDownloadOfTheLargestFile(b *testing.B) {
	server := standin.Start(standin.Team)
	defer server.Close()
	p := &platform{api: openapi.New(openapi.App{ID: server.ID, Secret: server.Secret, BaseURL: server.URL}, zerolog.Nop())}
	m := openapi.ChatMessage{ID: server.Write(standin.Message{}, false).ID, Type: "file"}
	m.Body.Content = server.Attach(standin.File{Name: "large.bin", Data: make([]byte, turn.MaxFileBytes)})
	b.ReportAllocs()
	for b.Loop() {
		body, err := p.read(b.Context(), m, nil).Files[0].Open(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		if n, err := io.Copy(io.Discard, body); n != turn.MaxFileBytes || err != nil || body.Close() != nil {
			b.Fatalf("read %d bytes: %v", n, err)
		}
	}
}
