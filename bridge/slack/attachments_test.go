package slack

import (
	"io"
	"testing"

	"amux/runtime/turn"
	standin "amux/testdata/standin/slack"
)

// The bytes allocated, the stand-in's among them, stay far below the file's size.
func BenchmarkDownloadOfTheLargestFile(b *testing.B) {
	server := standin.Start()
	defer server.Close()
	b.Setenv("BOT", standin.BotToken)
	b.Setenv("APP", standin.AppToken)
	api, err := newClient(Config{BaseURL: server.URL, BotTokenEnv: "BOT", AppTokenEnv: "APP"})
	if err != nil {
		b.Fatal(err)
	}
	listed := server.Describe(server.Attach(standin.File{Data: make([]byte, turn.MaxFileBytes)}))
	b.ReportAllocs()
	for b.Loop() {
		body, err := api.download(file{URL: listed["url_private"].(string)}).Open(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		if n, err := io.Copy(io.Discard, body); n != turn.MaxFileBytes || err != nil || body.Close() != nil {
			b.Fatalf("read %d bytes: %v", n, err)
		}
	}
}
