package main

import (
	"context"
	"fmt"

	"amux/skills"
)

// checkNeeds only warns, since an expert may be meant for another machine.
func (d *doctor) checkNeeds(ctx context.Context, r report) {
	const topic = "needs"
	if d.library == nil {
		return
	}
	view, err := d.library.Current(ctx, skills.Local)
	if err != nil {
		return // checkLibrary has said why
	}
	lacks, err := d.machine().OfLibrary(ctx, view)
	if err != nil {
		r.Warn(topic, err)
	}
	for _, need := range lacks {
		r.Warn(topic, fmt.Errorf("%s: %s", need.Path, need.Message))
	}
}
