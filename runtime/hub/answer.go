package hub

import (
	"context"
	"errors"
	"strings"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/agent"
	"amux/runtime/approval"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
)

// Answer has the Session's agent answer the message. If the message confirms a preview
// that the agent did not make, or a host command's plan, amux publishes or runs that with no agent.
func (t *Turn) Answer(ctx context.Context) error {
	h, s := t.hub, t.conversation.session
	if err := t.recordBeganBy(ctx); err != nil {
		return err
	}
	if s.approval.PublishesItself(t.job.binding) {
		return t.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error { return owner.PublishShown(ctx) })
	}
	if s.approval.RunsPlanItself(t.job.binding) {
		return t.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error { return owner.RunPlan(ctx) })
	}
	if err := t.followLibrary(ctx); err != nil {
		return err
	}
	s = t.conversation.session // it may be a new one
	expert, err := t.loadVersion(ctx)
	if err != nil {
		return err
	}
	resolved, err := t.resolve(ctx, expert)
	if err != nil {
		return err
	}
	if err := t.postLibraryNotices(ctx, expert); err != nil {
		return err
	}

	process, err := h.options.Pool.acquire(ctx, s.ID, func() { t.post(ctx, turn.Waiting) })
	if err != nil {
		return err
	}
	defer func() { h.options.Pool.release(s.ID, process) }()
	thread, isNew := t.thread(), false
	if process != nil && !process.Serves(thread.folder, resolved) {
		_ = process.Close() // it is replaced however it ends
		process = nil
	}
	if process == nil {
		request := task.Launch{Resolved: resolved, Expert: expert, Session: s.ID, Thread: thread.folder, Resume: thread.resume}
		if process, err = h.options.Starter.Start(ctx, request); err != nil {
			return err
		}
		if isNew = !process.Resumed(); isNew && thread.resume != "" {
			t.post(ctx, turn.ConversationLost)
		}
		if isNew {
			thread.rememberDirectory("")
		}
		for _, problem := range process.ServerProblems {
			t.advise(ctx, problem)
		}
	}
	answered := s.Answered()
	err = t.update(ctx, func(s *state.Session) {
		setVersion(s, t.caller.Sender, expert)
		thread.setAgentSession(s, process.ID())
	})
	if err != nil {
		return err
	}
	missed, err := thread.missed(ctx, h.options.Store.Exchanges(), isNew && answered)
	if err != nil {
		return err
	}
	return t.prompt(ctx, process, missed)
}

func (t *Turn) resolve(ctx context.Context, expert *gitops.Snapshot) (task.Resolved, error) {
	return t.hub.options.Starter.Resolve(ctx, t.caller, expert,
		task.Preferences{Worker: t.caller.Conversation.Worker, Session: t.caller.Session})
}

func (t *Turn) prompt(ctx context.Context, process *task.Agent, missed catchUp) error {
	thread := t.thread()
	directory, err := thread.directoryNote(ctx, t.hub.options.Library)
	if err != nil {
		return err
	}
	came, err := t.job.attachFiles(ctx, process.Files(), t.takeFiles())
	if err != nil {
		return err
	}
	prompt := agent.Prompt{Text: promptText(directory, thread.takeNotes(), t.question()), Earlier: missed.exchanges}
	if missed.incomplete && !t.caller.MembersText {
		t.advise(ctx, turn.Forgot)
	}
	images, leftOut := t.job.message.Images.Usable()
	for _, image := range images {
		prompt.Images = append(prompt.Images, agent.Image(image))
	}
	for _, notice := range leftOut {
		t.post(ctx, notice)
	}
	t.job.message.Images = nil // they are dealt with
	shared := t.announceSharing(ctx)
	forgot, hadFile := false, false
	answer, err := process.Ask(ctx, t.caller, prompt, func(u agent.Update) {
		switch {
		case u.Notice == agent.ImagesNotTaken:
			t.post(ctx, turn.PicturesNotTaken)
		case u.Notice == agent.Forgot:
			forgot = true
			t.advise(ctx, turn.Forgot)
		case u.Notice == agent.Clipped:
			t.post(ctx, turn.Clipped)
		case u.LeftOut != nil:
			t.advise(ctx, *u.LeftOut)
		case u.File != nil:
			hadFile = true // Ask has posted it
		case u.Tool != "":
			t.post(ctx, turn.Activity(u.Tool))
		default:
			t.post(ctx, turn.Chunk(u.Text))
		}
	})
	switch {
	case forgot || err != nil && directory != "":
		thread.rememberDirectory("") // the agent may not have it
	case directory != "":
		thread.rememberDirectory(directory)
	}
	switch {
	case strings.TrimSpace(answer.Text) != "":
		t.recordExchange(answer.Text, came, shared)
		t.post(ctx, turn.Reply(answer.Text))
	case err == nil && !hadFile:
		t.post(ctx, turn.EmptyReply)
	}
	if err == nil && t.caller.Sender.Role == turn.Owner && !process.ReachedTools() {
		t.tellOnce(ctx, turn.ToolsUnreachable)
	}
	switch {
	case t.caller.MembersText && err == nil:
		return t.handOver(ctx, process.ID(), answer.Text, missed)
	case !t.caller.MembersText && strings.TrimSpace(answer.Text) != "":
		return errors.Join(err, t.update(ctx, func(s *state.Session) { thread.caughtUp(s, missed) }))
	}
	return err
}

// promptText is the question, after whatever amux has to tell the agent.
func promptText(directory string, notes []string, question string) string {
	if directory != "" {
		notes = append([]string{directory}, notes...)
	}
	var text strings.Builder
	for _, note := range notes {
		text.WriteString("[amux] " + note + "\n\n")
	}
	return text.String() + question
}

// postLibraryNotices says, once each, that main is invalid and that the expert has been revised or retired.
func (t *Turn) postLibraryNotices(ctx context.Context, running *gitops.Snapshot) error {
	s := t.conversation.session
	if t.hub.options.Library.Valid(ctx) != nil {
		t.tellOnce(ctx, turn.LastKnownGood)
	} else {
		delete(s.told, turn.LastKnownGood)
	}
	if _, err := t.hub.successor(ctx, t.version()); refusal.Is(err, refusal.NotFound) {
		t.tellOnce(ctx, turn.ExpertRetired)
	}
	digest := t.newerDigest(ctx, running)
	if digest == "" || digest == s.ToldOf || t.MayEnd() != nil { // whoever may not load it has nothing to do
		return nil
	}
	t.post(ctx, turn.NewerRevision)
	return t.update(ctx, func(s *state.Session) { s.ToldOf = digest })
}

// Ask has the agent answer a command's text in place of the message. That text confirms and requests nothing.
func (t *Turn) Ask(ctx context.Context, text string) error {
	t.text = text
	return t.Answer(ctx)
}

// AnswerOwner has the agent answer the message, and refuses unless an owner sent it.
func (t *Turn) AnswerOwner(ctx context.Context) error {
	if err := t.caller.Authorize(); err != nil {
		return err
	}
	return t.Answer(ctx)
}
