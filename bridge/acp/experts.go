package acp

import (
	"context"
	"encoding/json"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"amux/bridge"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

const expertOption = "expert"

// A menu is the experts that the sender may choose, and the one that the Session runs.
type menu struct {
	current skills.Ref
	experts []experts.Expert
}

func (s *server) menuOf(ctx context.Context, caller turn.Caller) (m menu, err error) {
	m.current, m.experts, err = s.router.Choices(ctx, caller)
	return m, err
}

func (m menu) options() []sdk.SessionConfigOption {
	var choices sdk.SessionConfigSelectOptionsUngrouped
	for _, expert := range m.experts {
		name := expert.Ref.String()
		choices = append(choices, sdk.SessionConfigSelectOption{
			Name: name, Value: sdk.SessionConfigValueId(name), Description: summary(expert),
		})
	}
	option := sdk.NewSessionConfigOptionSelect(sdk.SessionConfigValueId(m.current.String()),
		sdk.SessionConfigSelectOptions{Ungrouped: &choices})
	option.Select.Id, option.Select.Name, option.Select.Category = expertOption, "Expert", new(sdk.SessionConfigOptionCategoryMode)
	return []sdk.SessionConfigOption{option}
}

// modes is the same choice, for clients that are older than config options.
func (m menu) modes() *sdk.SessionModeState {
	state := &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(m.current.String())}
	for _, expert := range m.experts {
		name := expert.Ref.String()
		state.AvailableModes = append(state.AvailableModes, sdk.SessionMode{
			Name: name, Id: sdk.SessionModeId(name), Description: summary(expert),
		})
	}
	return state
}

func summary(expert experts.Expert) *string { return new(withoutControls(bridge.Summary(expert))) }

func (s *session) swapMenu(next menu) (last menu) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, s.menu = s.menu, next
	return last
}

// refreshMenu tells the client what a turn has changed, as /use and a published expert do.
func (s *server) refreshMenu(ctx context.Context, session *session, caller turn.Caller) menu {
	now, err := s.menuOf(ctx, caller)
	if err != nil {
		s.Log.Warn().Err(err).Msg("could not list the experts for the editor")
	}
	last := session.swapMenu(now)
	if now.current != last.current || !slices.Equal(now.experts, last.experts) {
		_ = session.update(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: now.options()}})
	}
	if now.current != last.current {
		_ = session.update(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(now.current.String())}})
	}
	return now
}

func (s *server) setOption(ctx context.Context, id json.RawMessage, r sdk.SetSessionConfigOptionRequest) error {
	choice := r.ValueId
	if choice == nil || choice.ConfigId != expertOption {
		return invalid("The only option is %s, and its value is the name of an expert.", expertOption)
	}
	return s.choose(ctx, id, choice.SessionId, string(choice.Value), func(m menu) any {
		return sdk.SetSessionConfigOptionResponse{ConfigOptions: m.options()}
	})
}

func (s *server) setMode(ctx context.Context, id json.RawMessage, r sdk.SetSessionModeRequest) error {
	return s.choose(ctx, id, r.SessionId, string(r.ModeId), func(menu) any { return sdk.SetSessionModeResponse{} })
}

// choose is /use, except that choosing the Session's own expert keeps the
// Session: clients repeat their choice after loading one.
func (s *server) choose(ctx context.Context, id json.RawMessage, in sdk.SessionId, name string, result func(menu) any) error {
	session, err := s.find(in)
	if err != nil {
		return err
	}
	expert, err := skills.ParseRef(name)
	if err != nil {
		return invalid("%s.", err)
	}
	if now, err := s.menuOf(ctx, s.caller(ctx, session)); err == nil && now.current == expert && session.choosing.Load() == 0 {
		s.out.answer(id, result(now))
		return nil
	}
	c := &chat{session: session, keepsError: true}
	session.choosing.Add(1)
	s.submit(ctx, s.message(session, "/use "+expert.String()), c, func(now menu) {
		session.choosing.Add(-1)
		if c.err != nil {
			s.out.refuse(id, c.err)
		} else {
			s.out.answer(id, result(now))
		}
	})
	return nil
}
