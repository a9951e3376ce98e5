package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/bridge/feishu"
	"amux/bridge/slack"
	"amux/cmd/amux/internal/config"
)

// A botCheckup reports on a bot whose credentials are good.
type botCheckup interface {
	Run(ctx context.Context, home string, report feishu.Report)
}

func (h *home) examineBot(ctx context.Context, bot config.Bot) (botCheckup, error) {
	if bot.Kind == config.Slack {
		return slack.Examine(ctx, bot.Slack())
	}
	return feishu.Examine(ctx, bot.Config, h.log)
}

func (d *doctor) checkBots(ctx context.Context, r report) {
	if len(d.config.Bots) == 0 && !d.salvaged {
		r.Pass("bots", "none; amux setup connects one")
	}
	for _, bot := range d.config.Bots {
		r := r.about("bot " + bot.Label())
		if checkup, err := d.examineBot(ctx, bot); err != nil {
			r.Fail("credentials", err)
		} else {
			r.Pass("credentials", "%s may connect", cmp.Or(bot.AppID, "its tokens"))
			checkup.Run(ctx, d.path, r)
		}
		d.checkChat(ctx, r, bot, feishu.ChatConfig{Profile: bot.Profile, Workspace: bot.Workspace})
		for _, id := range slices.Sorted(maps.Keys(bot.Chats)) {
			d.checkChat(ctx, r.about(r.subject+" chat "+id), bot, bot.Chats[id])
		}
	}
}

// checkChat reports what would keep a Session from beginning in a chat.
func (d *doctor) checkChat(ctx context.Context, r report, bot config.Bot, chat feishu.ChatConfig) {
	if !chat.Profile.IsZero() && d.lacksExpert(ctx, chat.Profile) {
		r.Fail("profile", fmt.Errorf("there is no expert %s; name one that `amux list` shows", chat.Profile))
	}
	if _, err := workspacePath(chat.Workspace, bot.Worker); err != nil {
		r.Fail("workspace", err)
	}
}
