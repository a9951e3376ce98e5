package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"amux/cmd/amux/internal/config"
	"amux/testdata/standin/feishu"
	"amux/testdata/standin/model"
)

// BenchmarkServe sends 1,000 messages to 100 chats, in bursts, with duplicates and
// dropped connections. The built-in agent answers them. It fails unless each is
// run and answered once, in the order of its chat.
func BenchmarkServe(b *testing.B) {
	const chats, perChat, burst = 100, 10, 50
	var acks []time.Duration
	for b.Loop() {
		tenant := feishu.Start(feishu.Team)
		llm := model.Start(func(r model.Request) model.Move { return model.Text(r.Prompt()) })
		stop := startServe(b, tenant, llm)

		var messages []feishu.Message
		for i := range chats * perChat {
			chat := fmt.Sprint("oc_", i/perChat)
			text := feishu.Text(fmt.Sprint(chat, " ", i%perChat))
			messages = append(messages, tenant.Write(feishu.Message{Chat: chat, From: tenant.Owner, Content: text}, false))
		}
		for at := 0; at < len(messages); at += burst {
			// A fifth are sent twice, and every fourth burst loses its connection.
			events := slices.Concat(messages[at:at+burst], messages[max(0, at-burst/10):at+burst/10])
			for drop := at/burst%4 == 3; len(events) > 0; drop = false {
				var took []time.Duration
				took, events = pushAll(b, tenant, events, drop)
				acks = append(acks, took...)
			}
		}
		awaitTenant(b, tenant, func() bool { return len(replies(tenant)) >= len(messages) })
		stop()

		var ran, answered []string
		for _, request := range llm.Requests() {
			ran = append(ran, request.Prompt())
		}
		for _, post := range replies(tenant) {
			answered = append(answered, tenant.View(post).Text)
		}
		checkOrder(b, ran, chats, perChat)
		checkOrder(b, answered, chats, perChat)
		llm.Close()
		tenant.Close()
	}
	slices.Sort(acks)
	b.ReportMetric(acks[len(acks)/2].Seconds()*1000, "ack-p50-ms")
	b.ReportMetric(acks[len(acks)*99/100].Seconds()*1000, "ack-p99-ms")
}

func startServe(b *testing.B, tenant *feishu.Server, llm *model.Server) (stop func()) {
	home := b.TempDir()
	settings := fmt.Sprintf("agents: {builtin: {base_url: %q, models: [small]}}\nbots: [{app_id: %s, app_secret: %s, base_url: %q}]\n",
		llm.URL, tenant.ID, tenant.Secret, tenant.URL)
	if err := os.WriteFile(config.Path(home), []byte(settings), 0o600); err != nil {
		b.Fatal(err)
	}
	serve := exec.CommandContext(b.Context(), "amux", "serve")
	serve.Env, serve.Stderr = []string{"PATH=" + os.Getenv("PATH"), "AMUX_HOME=" + home, "AMUX_LOG=error"}, os.Stderr
	if err := serve.Start(); err != nil {
		b.Fatal(err)
	}
	return func() {
		_ = serve.Process.Signal(syscall.SIGTERM)
		if err := serve.Wait(); err != nil {
			b.Fatal(err)
		}
	}
}

// replies leaves out amux's own notices, such as that every agent is busy.
func replies(tenant *feishu.Server) []feishu.Message {
	return slices.DeleteFunc(tenant.Posts(), func(post feishu.Message) bool { return post.Type == "text" })
}

func awaitTenant(b *testing.B, tenant *feishu.Server, holds func() bool) {
	for changed := tenant.Changed(); !holds(); changed = tenant.Changed() {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			b.Fatalf("amux fell silent after %d posts", len(tenant.Posts()))
		}
	}
}

// pushAll sends messages back to back. It returns how long each ack took, and the messages that got none.
func pushAll(b *testing.B, tenant *feishu.Server, messages []feishu.Message, drop bool) (took []time.Duration, lost []feishu.Message) {
	awaitTenant(b, tenant, func() bool { return tenant.Connected() > 0 })
	acks := make([]feishu.Ack, len(messages))
	var waiting sync.WaitGroup
	for i, m := range messages {
		if drop && i == len(messages)/2+3 { // in the middle of a chat's messages
			tenant.Drop()
		}
		acked := tenant.Push(tenant.Received(m))
		waiting.Go(func() { acks[i], _ = acked() })
	}
	waiting.Wait()
	for i, ack := range acks {
		if ack.Code == 200 {
			took = append(took, ack.Took)
		} else {
			lost = append(lost, messages[i])
		}
	}
	return took, lost
}

// checkOrder wants each chat's numbers from zero up, once each.
func checkOrder(b *testing.B, texts []string, chats, perChat int) {
	next := map[string]int{}
	for _, text := range texts {
		chat, number, _ := strings.Cut(strings.TrimSpace(text), " ")
		if number != fmt.Sprint(next[chat]) {
			b.Fatalf("%s has message %s where %d belongs", chat, number, next[chat])
		}
		next[chat]++
	}
	if len(texts) != chats*perChat {
		b.Fatalf("got %d of %d messages", len(texts), chats*perChat)
	}
}
