package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"amux/bridge"
	"amux/bridge/bot"
	"amux/bridge/feishu"
	"amux/bridge/slack"
	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
	"amux/gitops"
	"amux/runtime/cluster"
	"amux/skills"
)

// A doctor examines a home, and goes on whatever it finds.
type doctor struct {
	*home.Home

	salvaged bool // the config is only the valid part of a broken one
	// These are nil if there is no library, or if they could not be opened.
	state   *home.State
	library *home.Library
}

// Doctor checks git, the config, the library, the agents and the bots, and prints a line for each check.
// configErr is what [home.OpenDespiteConfig] found.
func Doctor(ctx context.Context, h *home.Home, configErr error) error {
	d := &doctor{Home: h, salvaged: configErr != nil}
	r := newReport(ctx)
	d.checkConfig(r, configErr)
	if gitVersion, err := gitops.GitVersion(ctx); err != nil {
		r.Fail("git", err)
		r.Warn("library", errors.New("not checked, as that needs git"))
	} else {
		r.Pass("git", "%s", gitVersion)
		d.checkLibrary(ctx, r)
		d.checkRemote(ctx, r)
		if problem := d.verifyState(ctx); problem != nil {
			r.Fail("state", problem)
		}
	}
	d.checkSandbox(r)
	d.checkAgents(ctx, r)
	d.checkNeeds(ctx, r)
	d.checkBots(ctx, r)
	d.checkListener(r)

	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted before every check had run")
	case *r.failures > 0:
		console.Say("\nTo mend: %d. Run amux doctor again afterwards.", *r.failures)
		return console.ErrReported
	}
	console.Say("\namux is ready.")
	return nil
}

func (d *doctor) checkConfig(r report, err error) {
	const topic = "config"
	if err != nil {
		for fault := range strings.Lines(err.Error()) {
			r.Fail(topic, errors.New(fault))
		}
		return
	}
	file := config.Path(d.Path)
	if _, err := os.Stat(file); err != nil {
		r.Pass(topic, "there is no %s, so the defaults apply", file)
	} else {
		r.Pass(topic, "%s", file)
	}
}

// checkLibrary leaves reading every object to admin verify, which holds up publishing meanwhile.
func (d *doctor) checkLibrary(ctx context.Context, r report) {
	const topic = "library"
	if err := d.CheckWritable(); err != nil {
		r.Fail(topic, err)
		return
	}
	status, err := d.open(ctx)
	switch {
	case err != nil:
		r.Fail(topic,
			fmt.Errorf("it cannot be opened (%w); if it is damaged, run `amux admin recover FILE` on a backup, in a new home", err))
	case status.Local == nil:
		r.Pass(topic, "none yet; amux creates it when it is first used")
	case len(status.Local.Findings) > 0:
		r.Fail(topic, fmt.Errorf("main fails the Contract (%s), so no expert can be changed; "+
			"mend it with a commit, or run `amux admin restore REVISION`", status.Local.Findings[0]))
	case len(status.Builtin.Findings) > 0:
		r.Fail(topic, fmt.Errorf("the builtin Pack fails the Contract (%s); run `amux update`", status.Builtin.Findings[0]))
	default:
		r.Pass(topic, "revision %s (experts: %d local, %d builtin)", status.Local.Main.Short(), status.Local.Experts,
			status.Builtin.Experts)
	}
}

// open opens state.db and the library, if there is one, and returns the home's status.
func (d *doctor) open(ctx context.Context) (none home.Status, err error) {
	if !gitops.Exists(d.Path) {
		return none, nil
	}
	if d.state, err = d.OpenStateDespiteDamage(ctx); err != nil {
		return none, err
	}
	if d.library, err = d.state.AddLibrary(ctx); err != nil {
		return none, err
	}
	return d.library.Status(ctx)
}

func (d *doctor) verifyState(ctx context.Context) error {
	if d.state == nil {
		return d.StateLoss()
	}
	return d.state.VerifyState(ctx)
}

// lacksExpert reports false if the library is there but could not be opened.
func (d *doctor) lacksExpert(ctx context.Context, ref skills.Ref) bool {
	if d.library == nil {
		return ref.Namespace == skills.Local && !gitops.Exists(d.Path)
	}
	_, err := d.library.Git.Latest(ctx, ref)
	return err != nil
}

func (d *doctor) checkListener(r report) {
	const topic = "workers"
	if d.Config.Cluster.Listen == "" {
		return
	}
	roster := cluster.Roster{Home: d.Path, Config: d.Config.Cluster}
	switch listening, err := roster.Listening(); {
	case err != nil:
		r.Fail(topic, err)
	case listening:
		r.Pass(topic, "amux is listening on %s", d.Config.Cluster.Listen)
	default:
		r.Pass(topic, "%s is free for amux to listen on", d.Config.Cluster.Listen)
	}
}

// checkRemote only warns, because the library works without its remote.
func (d *doctor) checkRemote(ctx context.Context, r report) {
	const topic, patience = "remote", 10 * time.Second
	if d.Config.Remote.URL == "" {
		return
	} else if d.library == nil {
		r.Pass(topic, "not asked, as there is no library to compare; `amux pull` starts one from the remote")
		return
	}
	status, err := d.library.Remote.Status(ctx, console.Viewer(ctx), patience)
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
	d.checkPlugin(ctx, r, err == nil && status.Problem == nil && status.Ahead == 0)
}

// checkNeeds only warns, since an expert may be meant for another machine.
func (d *doctor) checkNeeds(ctx context.Context, r report) {
	const topic = "needs"
	if d.library == nil {
		return
	}
	view, err := d.library.Git.Current(ctx, skills.Local)
	if err != nil {
		return // checkLibrary has said why
	}
	lacks, err := d.Machine().OfLibrary(ctx, view)
	if err != nil {
		r.Warn(topic, err)
	}
	for _, need := range lacks {
		r.Warn(topic, fmt.Errorf("%s: %s", need.Path, need.Message))
	}
}

// A botCheckup reports on a bot whose credentials are good.
type botCheckup interface {
	Run(ctx context.Context, home string, report bot.Report)
}

func (d *doctor) examineBot(ctx context.Context, entry config.Bot) (botCheckup, error) {
	if entry.Kind == config.Slack {
		return slack.Examine(ctx, entry.Slack())
	}
	return feishu.Examine(ctx, entry.Feishu(), d.Log)
}

func (d *doctor) checkBots(ctx context.Context, r report) {
	if len(d.Config.Bots) == 0 && !d.salvaged {
		r.Pass("bots", "none; amux setup connects one")
	}
	for _, entry := range d.Config.Bots {
		r := r.about("bot " + entry.Label())
		if checkup, err := d.examineBot(ctx, entry); err != nil {
			r.Fail("credentials", err)
		} else {
			r.Pass("credentials", "%s may connect", cmp.Or(entry.AppID, "its tokens"))
			checkup.Run(ctx, d.Path, r)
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
	if _, err := home.WorkspacePath(chat.Workspace, entry.Worker); err != nil {
		r.Fail("workspace", err)
	}
}

// A report prints a line for each check, as it ends. It implements bot.Report.
type report struct {
	subject  string // goes before each topic
	failures *int
	// Once this returns an error nothing is printed, since an interrupted check has no result.
	interrupted func() error
}

func newReport(ctx context.Context) report { return report{failures: new(int), interrupted: ctx.Err} }

func (r report) about(subject string) report {
	r.subject = subject
	return r
}

func (r report) Pass(topic, format string, args ...any) {
	r.line("ok", topic, fmt.Sprintf(format, args...))
}

func (r report) Warn(topic string, err error) { r.line("warn", topic, bridge.English.Explain(err)) }

func (r report) Fail(topic string, err error) {
	*r.failures++
	r.line("FAIL", topic, bridge.English.Explain(err))
}

func (r report) line(verdict, topic, text string) {
	if r.interrupted() == nil {
		console.Say("%-4s  %s", verdict, strings.Join(strings.Fields(r.subject+" "+topic+": "+text), " "))
	}
}
