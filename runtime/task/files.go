package task

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/turn"
	"amux/skills"
)

// maySendFiles reports whether an expert with these rights can make a file, and so may send one.
func maySendFiles(rights skills.Rights) bool {
	return rights.Scripts > skills.NoScripts || rights.Permission >= skills.Workspace
}

// SendFile posts a file that the caller's agent may read, and returns it once it has been delivered.
func (s *Starter) SendFile(ctx context.Context, caller turn.Caller, path string) (turn.SentFile, error) {
	if err := caller.Live(); err != nil {
		return turn.SentFile{}, err
	}
	running := s.credentials.inTurn()
	at := slices.IndexFunc(running, func(c credential) bool {
		return caller.Agent != nil && c.agent.info.Launch == caller.Agent.Launch
	})
	if at < 0 || !caller.Agent.SendsFiles {
		return turn.SentFile{}, refusal.New(refusal.NotAuthorized,
			"Only an expert that has scripts, or may write in this turn, can send a file. Put the text in your answer.")
	}
	ctx, cancel := caller.Within(ctx)
	defer cancel()
	file, err := running[at].agent.Files().Fetch(ctx, path)
	if err != nil {
		return turn.SentFile{}, err
	}
	if _, err := caller.Outlet.Post(ctx, file); err != nil {
		return turn.SentFile{}, refusal.New(refusal.Failed, "%s was not delivered (%v). Say so in your answer.", file.Name, err)
	}
	if err := running[at].agent.Files().MarkSent(ctx, sha256.Sum256(file.Data)); err != nil {
		s.Log.Warn().Err(err).Msg("could not record that a file was sent, so it will outlast its Session")
	}
	return file, nil
}

// deliveringFiles posts the files that are part of an agent's answer, or says why not, and then passes each Update on.
func deliveringFiles(ctx context.Context, outlet turn.Outlet, on func(agent.Update)) func(agent.Update) {
	return func(u agent.Update) {
		if u.File != nil && outlet != nil {
			_, err := outlet.Post(ctx, u.File)
			if file, ok := u.File.(turn.SentFile); ok && err != nil {
				// A chat that cannot show this either has logged why.
				_, _ = outlet.Post(ctx, turn.FileProblem{Name: file.Name, Kind: turn.FileNotSent, Err: err})
			}
		}
		if on != nil {
			on(u)
		}
	}
}

// A taskOutlet is where a Task's files go: to whoever asked for the Task, while their turn lasts.
// With no turn it accepts them and shows nobody, so that a run which is being judged behaves as a real one would.
type taskOutlet struct{ asker turn.Caller }

func (o taskOutlet) Post(ctx context.Context, p turn.Post) (time.Time, error) {
	switch {
	case o.asker.Outlet == nil:
		return time.Now(), nil
	case o.asker.Live() != nil:
		return time.Time{}, errTurnEnded
	}
	return o.asker.Outlet.Post(ctx, p)
}
