package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
	"amux/runtime/turn"
)

// memberFlags say who may chat with a bot besides its owners, and with which experts. Each is one word, or a list.
type memberFlags struct{ allow, experts []string }

func (f memberFlags) given() bool { return len(f.allow)+len(f.experts) > 0 }

// A memberStep says who may use a bot, once that is connected.
type memberStep struct {
	*editor

	flags memberFlags
	bot   *botStep
}

// The words that stand alone.
const (
	onlyOwners, everyone  = "owners", "everyone"
	noExperts, allExperts = "none", "all"
)

// items splits what was typed at commas and spaces.
func items(typed ...string) []string {
	return strings.FieldsFunc(strings.Join(typed, ","), func(r rune) bool { return r == ',' || r == '，' || unicode.IsSpace(r) })
}

// keyword returns the one of words that a list consists of, or "" if it has none of them.
func keyword(list []string, words ...string) (string, error) {
	for _, item := range list {
		if word := strings.ToLower(item); slices.Contains(words, word) && len(list) > 1 {
			return "", fmt.Errorf("%s stands alone, and cannot be part of a list", word)
		} else if slices.Contains(words, word) {
			return word, nil
		}
	}
	return "", nil
}

// allowValue returns what config.yaml holds for an answer to who may chat.
func allowValue(typed []string, kind config.Kind) (any, error) {
	list := items(typed...)
	if word, err := keyword(list, onlyOwners, everyone); word != "" || err != nil {
		return word, err
	}
	// An id that may chat has the same form as an owner's.
	probe, form := config.Bot{AppID: "cli_new", AppSecretEnv: "SECRET", Owners: list}, "open_ids, such as ou_1,ou_2"
	if kind == config.Slack {
		probe, form = botFlags{owners: list}.slackEntry(), "member IDs, such as U01,U02"
	}
	if len(list) == 0 || probe.Validate() != nil {
		return nil, fmt.Errorf("who may chat is %s, %s, or %s", onlyOwners, everyone, form)
	}
	return list, nil
}

// expertsValue returns what config.yaml holds for an answer to which experts members may choose. Names are
// written in full, so that a local expert which later takes a builtin one's name is not offered unasked.
func (s *memberStep) expertsValue(ctx context.Context, typed []string) (value any, absent []string, _ error) {
	list, refs := items(typed...), []string{}
	if word, err := keyword(list, noExperts, allExperts); word == noExperts {
		return refs, nil, nil
	} else if word != "" || err != nil {
		return word, nil, err
	}
	listing, err := s.List(ctx, console.Owner(ctx))
	if err != nil {
		return nil, nil, err
	}
	for _, name := range list {
		ref, err := listing.Names.Resolve(name)
		switch {
		case err != nil:
			return nil, nil, errors.New(strings.TrimSuffix(err.Error(), "."))
		case ref.RunByAmux():
			return nil, nil, fmt.Errorf("only amux runs %s; `amux list` names those that people can use", ref)
		case slices.Contains(refs, ref.String()):
			continue
		case !listing.Names(ref):
			absent = append(absent, ref.String())
		}
		refs = append(refs, ref.String())
	}
	return refs, absent, nil
}

// checkFlags refuses bad flags before a bot is created.
func (s *memberStep) checkFlags(ctx context.Context, botComesLater bool) error {
	if len(s.flags.experts) > 0 {
		if _, _, err := s.expertsValue(ctx, s.flags.experts); err != nil {
			return fmt.Errorf("--member-experts: %w", err)
		}
	}
	if !s.flags.given() || botComesLater {
		return nil
	}
	kind := config.Feishu
	if s.bot.flags.choseSlack() {
		kind = config.Slack
	} else if !s.bot.flags.chosen() {
		if f := s.bot.flags; len(f.owners) > 0 || cmp.Or(f.brand, f.baseURL, f.accountsURL) != "" {
			return errors.New("the other flags describe a bot to connect; add --qr, --app-id or --slack")
		}
		at, err := s.namedBot()
		if err != nil {
			return err
		}
		kind = s.Config.Bots[at].Kind
	}
	if _, err := allowValue(s.flags.allow, kind); err != nil && len(s.flags.allow) > 0 {
		return fmt.Errorf("--allow: %w", err)
	}
	return nil
}

// namedBot returns the index of the bot that was just connected, or that --bot-name names, or of the only one.
func (s *memberStep) namedBot() (int, error) {
	var labels []string
	for _, bot := range s.Config.Bots {
		labels = append(labels, bot.Label())
	}
	switch at := slices.Index(labels, cmp.Or(s.bot.connected, s.bot.flags.name)); {
	case at >= 0:
		return at, nil
	case len(labels) == 0:
		return 0, errors.New("--allow and --member-experts are about a bot, and there is none; add --qr, --app-id or --slack")
	case len(labels) == 1 && s.bot.flags.name == "":
		return 0, nil
	}
	return 0, fmt.Errorf("say which bot, with --bot-name: %s", strings.Join(labels, " or "))
}

// offer asks about the bot that was just connected, or else about each that is configured.
func (s *memberStep) offer(ctx context.Context) error {
	if len(s.Config.Bots) == 0 && s.flags.given() {
		console.Say("There is no bot, so --allow and --member-experts were not saved.")
	}
	for at, bot := range s.Config.Bots {
		if s.bot.connected == "" || s.bot.connected == bot.Label() {
			if err := s.admit(ctx, at, true); err != nil {
				s.flags, s.edits, s.notes = memberFlags{}, nil, nil // the next try asks
				return err
			}
		}
	}
	return nil
}

// applyFlags saves the flags for the bot that was just connected, or else for the one that they name.
func (s *memberStep) applyFlags(ctx context.Context) error {
	if s.bot.connected == "" && !s.flags.given() {
		return nil
	}
	at, err := s.namedBot()
	if err != nil {
		return err
	}
	return s.admit(ctx, at, false)
}

// admit saves who may chat with the bot at an index, and with which experts. If asking is set,
// it asks for what the flags leave out. What is not answered stays as it is, which for a new bot is owners only.
func (s *memberStep) admit(ctx context.Context, at int, asking bool) (err error) {
	bot, f := s.Config.Bots[at], s.flags
	if asking && len(f.allow) == 0 {
		if f.allow, err = s.askWho(ctx, bot); err != nil {
			return err
		}
	}
	open := bot.Allow.Everyone || len(bot.Allow.People) > 0
	if len(f.allow) > 0 {
		value, err := allowValue(f.allow, bot.Kind)
		if err != nil {
			return err
		}
		word, _ := value.(string)
		open = word != onlyOwners
		s.edits = append(s.edits, config.Edit{Path: []string{"bots", strconv.Itoa(at), "allow"}, Value: value})
	}
	if asking && open && len(f.experts) == 0 {
		if f.experts, err = s.askWhich(ctx, bot); err != nil {
			return err
		}
	}
	if len(f.experts) > 0 {
		value, absent, err := s.expertsValue(ctx, f.experts)
		if err != nil {
			return err
		} else if len(absent) > 0 {
			s.note("The library has no %s yet. Members can choose an expert once it is there.", strings.Join(absent, " or "))
		}
		s.edits = append(s.edits, config.Edit{Path: []string{"bots", strconv.Itoa(at), "member_experts"}, Value: value})
	}
	if err := s.save(); err != nil {
		return err
	}
	console.Say("%s", s.describeMembers(s.Config.Bots[at]))
	return nil
}

// askWho returns an answer as --allow would give it, or nothing if it stays as it is.
func (s *memberStep) askWho(ctx context.Context, bot config.Bot) ([]string, error) {
	const owners, all, some = 0, 1, 2
	now := owners
	if bot.Allow.Everyone {
		now = all
	} else if len(bot.Allow.People) > 0 {
		now = some
	}
	chosen, err := s.ask.Choose(ctx, "Who may chat with the bot "+bot.Label()+"? Only owners can change an expert.", now,
		"Only its owners", "Everyone who can reach it", "Some people, by their ids")
	switch {
	case err != nil || chosen == now && chosen != some:
		return nil, err
	case chosen == owners:
		return []string{onlyOwners}, nil
	case chosen == all:
		return []string{everyone}, nil
	}
	return s.askList(ctx, "Their ids, with commas between", bot.Allow.People, func(typed []string) error {
		_, err := allowValue(typed, bot.Kind)
		return err
	})
}

// askWhich is askWho for --member-experts.
func (s *memberStep) askWhich(ctx context.Context, bot config.Bot) ([]string, error) {
	const none, all, some = 0, 1, 2
	now, listed := none, []string(nil)
	if set := cmp.Or(bot.MemberExperts, s.Config.MemberExperts, &turn.ExpertSet{}); set.All {
		now = all
	} else if listed = refTexts(set); len(listed) > 0 {
		now = some
	}
	chosen, err := s.ask.Choose(ctx, "Which experts may they use?", now,
		"Only "+cmp.Or(bot.Profile, turn.Assistant).String(), "All that are not confidential, and any added later", "Some, by name")
	switch {
	case err != nil || chosen == now && chosen != some:
		return nil, err
	case chosen == none:
		return []string{noExperts}, nil
	case chosen == all:
		return []string{allExperts}, nil
	}
	listing, err := s.List(ctx, turn.Caller{}) // as a member sees them
	if err != nil {
		return nil, err
	}
	const shown = 30
	var names []string
	for _, expert := range listing.Experts[:min(shown, len(listing.Experts))] {
		names = append(names, listing.Names.Short(expert.Ref))
	}
	if len(listing.Experts) > shown {
		names = append(names, "and more, which `amux list` names")
	}
	console.Say("The experts: %s.", strings.Join(names, ", "))
	return s.askList(ctx, "Their names, with commas between", listed, func(typed []string) error {
		_, _, err := s.expertsValue(ctx, typed)
		return err
	})
}

// askList asks until check accepts the answer.
func (s *memberStep) askList(ctx context.Context, question string, fallback []string, check func([]string) error) ([]string, error) {
	for {
		var answer string
		if err := s.ask.Fill(ctx, &answer, question, strings.Join(fallback, ","), ""); err != nil {
			return nil, err
		}
		err := check([]string{answer})
		if err == nil {
			return []string{answer}, nil
		}
		console.Say("That did not work: %s.", err)
	}
}

func refTexts(set *turn.ExpertSet) (texts []string) {
	for _, ref := range set.Listed {
		texts = append(texts, ref.String())
	}
	return texts
}

// describeMembers says who may use a bot as it is configured, and how to let in more.
func (s *memberStep) describeMembers(bot config.Bot) string {
	again := "amux setup"
	if len(s.Config.Bots) > 1 {
		again += " --bot-name " + bot.Label()
	}
	who := "Everyone who can reach the bot may chat with it"
	if !bot.Allow.Everyone && len(bot.Allow.People) == 0 {
		return fmt.Sprintf("Only its owners may chat with the bot. To let the team in, run `%s --allow everyone --member-experts all`.", again)
	} else if !bot.Allow.Everyone {
		who = fmt.Sprintf("Besides its owners, %s may chat with the bot", strings.Join(bot.Allow.People, ", "))
	}
	switch set := cmp.Or(bot.MemberExperts, s.Config.MemberExperts, &turn.ExpertSet{}); {
	case set.All:
		return who + ", and choose any expert that is not confidential."
	case len(set.Listed) > 0:
		return who + ", and choose " + strings.Join(refTexts(set), " or ") + "."
	}
	return fmt.Sprintf("%s, and gets only %s. To offer more, run `%s --member-experts NAMES`, or with all.",
		who, cmp.Or(bot.Profile, turn.Assistant), again)
}
