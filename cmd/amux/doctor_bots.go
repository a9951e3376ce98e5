package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/bridge/bot"
	"amux/bridge/feishu"
	"amux/bridge/slack"
	"amux/cmd/amux/internal/config"
)

// A botCheckup reports on a bot whose credentials are good.
type botCheckup interface {
	Run(ctx context.Context, home string, report bot.Report)
}

func (h *home) examineBot(ctx context.Context, entry config.Bot) (botCheckup, error) {
	if entry.Kind == config.Slack {
		return slack.Examine(ctx, entry.Slack())
	}
	return feishu.Examine(ctx, entry.Feishu(), h.log)
}

func (d *doctor) checkBots(ctx context.Context, r report) {
	if len(d.config.Bots) == 0 && !d.salvaged {
		r.Pass("bots", "none; amux setup connects one")
	}
	for _, entry := range d.config.Bots {
		r := r.about("bot " + entry.Label())
		if checkup, err := d.examineBot(ctx, entry); err != nil {
			r.Fail("credentials", err)
		} else {
			r.Pass("credentials", "%s may connect", cmp.Or(entry.AppID, "its tokens"))
			checkup.Run(ctx, d.path, r)
		}
		d.checkChat(ctx, r, entry, bot.ChatConfig{Profile: entry.Profile, Workspace: entry.Workspace})
		for _, id := range slices.Sorted(maps.Keys(entry.Chats)) {
			d.checkChat(ctx, r.about(r.subject+" chat "+id), entry, entry.Chats[id])
		}
	}
}

// checkChat reports what would keep a Session from beginning in a chat.
func (d *doctor) checkChat(ctx context.Context, r report, entry config.Bot, chat bot.ChatConfig) {
	if !chat.Profile.IsZero() && d.lacksExpert(ctx, chat.Profile) {
		r.Fail("profile", fmt.Errorf("there is no expert %s; name one that `amux list` shows", chat.Profile))
	}
	if _, err := workspacePath(chat.Workspace, entry.Worker); err != nil {
		r.Fail("workspace", err)
	}
}
