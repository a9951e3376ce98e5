package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"amux/cmd/amux/internal/config"
	"amux/testdata/standin/feishu"
	"amux/testdata/standin/model"
	"amux/testdata/standin/slack"
)

const loadChats, loadPerChat, loadBurst = 100, 10, 50

// BenchmarkServe sends 1,000 messages to 100 chats in Feishu, in bursts, with duplicates
// and dropped connections. The built-in agent answers them. It fails unless each is
// run and answered once, in the order of its chat.
func BenchmarkServe(b *testing.B) {
	var acks []time.Duration
	for b.Loop() {
		tenant := feishu.Start(feishu.Team)
		llm := model.Start(func(r model.Request) model.Move { return model.Text(r.Prompt()) })
		stop := startServe(b, llm, fmt.Sprintf("{app_id: %s, app_secret: %s, base_url: %q}", tenant.ID, tenant.Secret, tenant.URL))

		var messages []feishu.Message
		for i := range loadChats * loadPerChat {
			chat := fmt.Sprint("oc_", i/loadPerChat)
			text := feishu.Text(fmt.Sprint(chat, " ", i%loadPerChat))
			messages = append(messages, tenant.Write(feishu.Message{Chat: chat, From: tenant.Owner, Content: text}, false))
		}
		acks = append(acks, sendLoad(b, tenant, messages, func(m feishu.Message) func() (time.Duration, error) {
			acked := tenant.Push(tenant.Received(m))
			return func() (time.Duration, error) {
				ack, err := acked()
				if err == nil && ack.Code != 200 {
					err = fmt.Errorf("acknowledged with %d", ack.Code)
				}
				return ack.Took, err
			}
		})...)
		checkLoad(b, tenant, llm, stop, func() (texts []string) {
			for _, post := range tenant.Posts() {
				if post.Type != "text" { // those are amux's own notices, such as that every agent is busy
					texts = append(texts, post.Content)
				}
			}
			return texts
		})
		llm.Close()
		tenant.Close()
	}
	reportAcks(b, acks)
}

func reportAcks(b *testing.B, acks []time.Duration) {
	slices.Sort(acks)
	b.ReportMetric(acks[len(acks)/2].Seconds()*1000, "ack-p50-ms")
	b.ReportMetric(acks[len(acks)*99/100].Seconds()*1000, "ack-p99-ms")
}

func startServe(b *testing.B, llm *model.Server, bot string, env ...string) (stop func()) {
	home := b.TempDir()
	settings := fmt.Sprintf("agents: {builtin: {base_url: %q, models: [small]}}\nbots: [%s]\n", llm.URL, bot)
	if err := os.WriteFile(config.Path(home), []byte(settings), 0o600); err != nil {
		b.Fatal(err)
	}
	serve := exec.CommandContext(b.Context(), "amux", "serve")
	serve.Env, serve.Stderr = slices.Concat(env, []string{"PATH=" + os.Getenv("PATH"), "AMUX_HOME=" + home, "AMUX_LOG=error"}), os.Stderr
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

// A chatService is the stand-in of one.
type chatService interface {
	Changed() <-chan struct{}
	Connected() int
	Drop()
}

func awaitService(b *testing.B, service chatService, holds func() bool) {
	for changed := service.Changed(); !holds(); changed = service.Changed() {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			b.Fatal("amux fell silent")
		}
	}
}

// A pusher sends a message's event. The function that it returns waits for the ack, and says how long that took.
type pusher[M any] func(M) func() (time.Duration, error)

// sendLoad pushes every message until it is acknowledged, and returns how long the acks took.
func sendLoad[M any](b *testing.B, service chatService, messages []M, push pusher[M]) (acks []time.Duration) {
	for at := 0; at < len(messages); at += loadBurst {
		// A fifth are sent twice, and every fourth burst loses its connection.
		events := slices.Concat(messages[at:at+loadBurst], messages[max(0, at-loadBurst/10):at+loadBurst/10])
		for drop := at/loadBurst%4 == 3; len(events) > 0; drop = false {
			var took []time.Duration
			took, events = pushAll(b, service, events, push, drop)
			acks = append(acks, took...)
		}
	}
	return acks
}

// pushAll sends messages back to back. It returns how long each ack took, and the messages that got none.
func pushAll[M any](b *testing.B, service chatService, messages []M, push pusher[M], drop bool) (took []time.Duration, lost []M) {
	awaitService(b, service, func() bool { return service.Connected() > 0 })
	times, errs := make([]time.Duration, len(messages)), make([]error, len(messages))
	var waiting sync.WaitGroup
	for i, m := range messages {
		if drop && i == len(messages)/2+3 { // in the middle of a chat's messages
			service.Drop()
		}
		acked := push(m)
		waiting.Go(func() { times[i], errs[i] = acked() })
	}
	waiting.Wait()
	for i, err := range errs {
		if err == nil {
			took = append(took, times[i])
		} else {
			lost = append(lost, messages[i])
		}
	}
	return took, lost
}

// checkLoad waits for every reply, stops amux, and checks what the model was asked and what was posted.
func checkLoad(b *testing.B, service chatService, llm *model.Server, stop func(), replies func() []string) {
	awaitService(b, service, func() bool { return len(replies()) >= loadChats*loadPerChat })
	stop()
	var ran []string
	for _, request := range llm.Requests() {
		ran = append(ran, request.Prompt())
	}
	checkOrder(b, ran)
	checkOrder(b, replies())
}

var numbered = regexp.MustCompile(`((?:oc_|D)\d+) (\d+)`)

// checkOrder wants each chat's numbers from zero up, once each.
func checkOrder(b *testing.B, texts []string) {
	next := map[string]int{}
	for _, text := range texts {
		found := numbered.FindStringSubmatch(text)
		if found == nil || found[2] != fmt.Sprint(next[found[1]]) {
			b.Fatalf("%q is out of its chat's order", text)
		}
		next[found[1]]++
	}
	if len(texts) != loadChats*loadPerChat {
		b.Fatalf("got %d of %d messages", len(texts), loadChats*loadPerChat)
	}
}

// BenchmarkServeSlack is BenchmarkServe on Slack. Each chat takes one post a second.
func BenchmarkServeSlack(b *testing.B) {
	var acks []time.Duration
	for b.Loop() {
		workspace := slack.Start()
		llm := model.Start(func(r model.Request) model.Move { return model.Text(r.Prompt()) })
		entry := fmt.Sprintf("{kind: slack, bot_token_env: BOT, app_token_env: APP, owners: [UOWNER], base_url: %q}", workspace.URL)
		stop := startServe(b, llm, entry, "BOT="+slack.BotToken, "APP="+slack.AppToken)

		var messages []slack.Message
		for i := range loadChats * loadPerChat {
			chat := fmt.Sprint("D", i/loadPerChat)
			messages = append(messages, workspace.Write(slack.Message{Channel: chat, User: "UOWNER", Text: fmt.Sprint(chat, " ", i%loadPerChat)}))
		}
		acks = append(acks, sendLoad(b, workspace, messages, func(m slack.Message) func() (time.Duration, error) {
			return workspace.Push(workspace.Events(m)[0], 0)
		})...)
		checkLoad(b, workspace, llm, stop, func() (texts []string) {
			for _, post := range workspace.Posts() {
				if post.View.Blocks > 0 { // the rest are amux's own notices
					texts = append(texts, post.View.Text)
				}
			}
			return texts
		})
		if breaches := workspace.Breaches(); len(breaches) > 0 {
			b.Fatal(breaches)
		}
		llm.Close()
		workspace.Close()
	}
	reportAcks(b, acks)
}
