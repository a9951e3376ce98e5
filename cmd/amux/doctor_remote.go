package main

import (
	"context"
	"fmt"
	"time"

	"amux/bridge"
)

// checkRemote only warns, because the library works without its remote.
func (d *doctor) checkRemote(ctx context.Context, r report) {
	const topic, patience = "remote", 10 * time.Second
	if d.config.Remote.URL == "" {
		return
	} else if d.pipeline == nil {
		r.Pass(topic, "not asked, as there is no library to compare; `amux pull` starts one from the remote")
		return
	}
	status, err := d.remote.Status(ctx, viewer(ctx), patience)
	switch line := bridge.English.RemoteStatus(status); {
	case err != nil:
		r.Warn(topic, err)
	case status.Problem != nil:
		r.Warn(topic, fmt.Errorf("%s. %s", line, status.Problem.Error()))
	case status.Behind > 0:
		r.Warn(topic, fmt.Errorf("%s; run `amux pull`", line))
	case status.Ahead > 0:
		r.Warn(topic, fmt.Errorf("%s; run `amux push`", line))
	default:
		r.Pass(topic, "%s", line)
	}
}
