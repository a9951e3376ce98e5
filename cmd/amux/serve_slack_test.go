package main

import (
	"fmt"
	"testing"
	"time"

	"amux/testdata/standin/model"
	"amux/testdata/standin/slack"
)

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
