package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"amux/bridge/feishu"
)

func (d *doctor) checkBots(ctx context.Context, r report) {
	if len(d.config.Bots) == 0 && !d.salvaged {
		r.Pass("bots", "none; amux setup connects one")
	}
	for _, bot := range d.config.Bots {
		r := r.about("bot " + bot.Label())
		if checkup, err := feishu.Examine(ctx, bot, d.log); err != nil {
			r.Fail("credentials", err)
		} else {
			r.Pass("credentials", "%s may connect", bot.AppID)
			checkup.Run(ctx, d.path, r)
		}
		d.checkChat(ctx, r, bot, feishu.ChatConfig{Profile: bot.Profile, Workspace: bot.Workspace})
		for _, id := range slices.Sorted(maps.Keys(bot.Chats)) {
			d.checkChat(ctx, r.about(r.subject+" chat "+id), bot, bot.Chats[id])
		}
	}
}

// checkChat reports what would keep a Session from beginning in a chat.
func (d *doctor) checkChat(ctx context.Context, r report, bot feishu.Config, chat feishu.ChatConfig) {
	if !chat.Profile.IsZero() && d.lacksExpert(ctx, chat.Profile) {
		r.Fail("profile", fmt.Errorf("there is no expert %s; name one that `amux list` shows", chat.Profile))
	}
	if _, err := workspacePath(chat.Workspace, bot.Worker); err != nil {
		r.Fail("workspace", err)
	}
}
