package bridge

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/hub"
	"amux/skills"
)

const stopCommand = "/stop"

// A command is a message that amux answers itself. The runtime checks who may use it.
type command struct {
	name string
	// arguments are named as /help shows them, and brackets mark optional ones. The last
	// argument takes the rest of the line.
	arguments    []string
	help         wording
	terminalOnly bool
	openTo       Audience
	// needsExpert says that the first argument must name an expert that exists now, so a former name gets an explanation.
	needsExpert bool
	// means, if set, replaces the text of the message that the consent check and the agent read.
	means wording
	run   runFunc
}

// A runFunc does what a command asks. The functions below build the common kinds.
type runFunc func(context.Context, *call) error

// onExpert reads the first argument as an expert, and passes it to run.
func onExpert(run func(context.Context, *call, skills.Ref) error) runFunc {
	return func(ctx context.Context, c *call) error {
		ref, err := c.ref(ctx)
		if err != nil {
			return err
		}
		return run(ctx, c, ref)
	}
}

// previews shows the change that writer makes to the expert in the first argument.
func previews(writer func(skills.Ref) change.Writer) runFunc {
	return onExpert(func(ctx context.Context, c *call, ref skills.Ref) error { return c.turn.Preview(ctx, writer(ref)) })
}

// previewsWith shows the change that writer makes from an expert and the argument after it.
func previewsWith(writer func(skills.Ref, string) change.Writer) runFunc {
	return onExpert(func(ctx context.Context, c *call, ref skills.Ref) error {
		return c.turn.Preview(ctx, writer(ref, c.arguments[1]))
	})
}

// asOwner calls a method of approval.Call under the turn's grant.
func asOwner(method func(*approval.Call, context.Context) error) runFunc {
	return func(ctx context.Context, c *call) error {
		return c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) error { return method(owner, ctx) })
	}
}

func (c command) usage() string { return strings.Join(append([]string{c.name}, c.arguments...), " ") }

// commandWord matches a slash and one word, so that a path such as /etc/hosts is not taken for a command.
var commandWord = regexp.MustCompile(`^/[a-z][a-z-]*$`)

func splitCommand(text string) (word, rest string, ok bool) {
	word, rest = firstWord(text)
	word = strings.ToLower(width.Fold.String(word))
	if name, typed := strings.CutPrefix(word, chineseSlash); typed { // it is also a comma, so it begins only a command that exists
		return "/" + name, rest, slices.ContainsFunc(commands(), func(c command) bool { return c.name == "/"+name })
	}
	return word, rest, commandWord.MatchString(word)
}

// chineseSlash is what a Chinese input method writes for the slash key.
const chineseSlash = "、"

var plainSlashes = strings.NewReplacer(chineseSlash, "/", "／", "/")

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// A call is one use of a command.
type call struct {
	renderer

	router    *Router
	turn      *hub.Turn
	usage     string
	arguments []string // as many as the command has; one that was left out is empty
	stopped   hub.Stopped
}

// supports reports whether a command works in this chat.
func (c *call) supports(cmd command) bool {
	_, atTerminal := c.chat.(Terminal)
	return atTerminal || !cmd.terminalOnly
}

func (c *call) parse(word, rest string) (command, error) {
	all := commands()
	at := slices.IndexFunc(all, func(known command) bool { return known.name == word && c.supports(known) })
	if at < 0 {
		return command{}, c.invalid("There is no command %s here. Send /help to see which there are.",
			"这里没有 %s 命令。发送 /help 查看可用命令。", word)
	}
	found := all[at]
	c.usage = found.usage()
	for i, name := range found.arguments {
		var value string
		if i == len(found.arguments)-1 {
			value, rest = rest, ""
		} else {
			value, rest = firstWord(rest)
		}
		if value == "" && !strings.HasPrefix(name, "[") {
			return found, c.usageError()
		}
		c.arguments = append(c.arguments, value)
	}
	if rest != "" {
		return found, c.usageError()
	}
	return found, nil
}

func (c *call) usageError() error { return c.invalid("Write it as: %s", "用法：%s", c.usage) }

func (c *call) invalid(english, chinese string, args ...any) error {
	return refusal.New(refusal.InvalidRequest, "%s", c.Pick(english, chinese, args...))
}

// name returns the first argument, which must be one word.
func (c *call) name() (string, error) {
	word, extra := firstWord(plainSlashes.Replace(c.arguments[0]))
	if extra != "" {
		return "", c.usageError()
	}
	return word, nil
}

// ref reads the first argument as an expert, by its plain name or in full.
func (c *call) ref(ctx context.Context) (skills.Ref, error) {
	name, err := c.name()
	if err != nil {
		return skills.Ref{}, err
	}
	return c.router.runtime.Catalog.Resolve(ctx, name)
}

// item reads the first argument as an expert or skills/NAME. inPast says that the command reads its history.
func (c *call) item(ctx context.Context, inPast bool) (experts.Item, error) {
	name, err := c.name()
	if err != nil {
		return experts.Item{}, err
	}
	return c.router.runtime.Catalog.ResolveItem(ctx, name, inPast)
}

// run runs cmd. If that fails for want of its expert, the error says what became of the expert.
func (c *call) run(ctx context.Context, cmd command) error {
	err := cmd.run(ctx, c)
	if !cmd.needsExpert || !refusal.Is(err, refusal.NotFound) {
		return err
	}
	ref, _ := c.ref(ctx) // one that was left out names no expert
	return cmp.Or(c.router.runtime.Catalog.Gone(ctx, c.turn.Caller(), ref), err)
}
