package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
	"amux/gitops"
	"amux/gitops/source"
	"amux/runtime/change"
	"amux/skills"
	"amux/skills/interop"
)

var (
	// writtenPassword is a password in a URL, unless it is the name of a variable.
	writtenPassword = regexp.MustCompile(`://[^/@:]*:([^$/@]|\$[^{])[^/]*@`)
	variableInURL   = regexp.MustCompile(`\$\{\w+\}`)
)

// A remoteStep connects the library to the team's git server.
type remoteStep struct {
	*editor

	url string // as it was typed
}

// connect asks the team's repository for its default branch, and stages the remote section.
func (s remoteStep) connect(ctx context.Context) error {
	if writtenPassword.MatchString(s.url) {
		return console.UsageError{Err: errors.New("--remote takes no password; leave it to git's credential helper, " +
			"or name its variable, in single quotes: 'https://amux:${GIT_TOKEN}@HOST/PATH'")}
	}
	var unset error
	expanded := variableInURL.ReplaceAllStringFunc(s.url, func(reference string) string {
		unset = errors.Join(unset, s.requireSet(secret{variable: strings.Trim(reference, "${}")}, "git server's token"))
		return os.ExpandEnv(reference)
	})
	if unset != nil {
		return unset
	}
	address, err := source.ParseAddress(expanded)
	if err != nil {
		return console.UsageError{Err: errors.New(
			"--remote must be a git URL, such as https://HOST/PATH or git@HOST:PATH, or a path")}
	}
	written, current := s.url, s.Config.Remote
	if expanded == s.url && strings.HasPrefix(address.String(), "/") {
		written = address.String()
	}
	if old, err := current.Parse(); err == nil && old.Address.String() != address.String() {
		if err := s.confirmReplace(ctx, "the remote "+old.Address.String()); err != nil {
			return err
		}
		// What one server may hold says nothing of another.
		s.edits, current.Branch = append(s.edits, config.Edit{Path: []string{"remote", "confidential"}}), ""
	}
	plugins := cmp.Or(current.PluginBranch, "plugins")
	var branch gitops.Branch
	if !s.noCheck {
		target := gitops.Remote{Address: address, Plugin: gitops.PluginBranch{Branch: gitops.Branch(plugins)},
			Attended: console.IsTerminal(os.Stdin)}
		if branch, err = target.DefaultBranch(ctx, s.Path); err != nil {
			return fmt.Errorf("config.yaml was left as it is: %w", err)
		}
	}
	s.edits = append(s.edits, config.Edit{Path: []string{"remote", "url"}, Value: config.Unescaped(written)})
	stage(s.editor, cmp.Or(current.Branch, string(branch)), "remote", "branch")
	stage(s.editor, plugins, "remote", "plugin_branch")
	return nil
}

// deliver pushes the library and its plugin branch, and says what teammates run.
func (s remoteStep) deliver(ctx context.Context) error {
	target, err := s.Config.Remote.Parse()
	if err != nil {
		return err
	}
	if !s.noCheck {
		lib, err := s.OpenLibrary(ctx)
		if err != nil {
			return err
		}
		pushed, err := lib.Remote.Push(ctx, console.Owner(ctx), change.RemoteOptions{Attended: console.IsTerminal(os.Stdin)})
		switch {
		case err != nil:
			return err
		case pushed.Behind > 0:
			console.Say("%s has commits that the library lacks; run `amux pull` to see them.", pushed.Remote)
		case pushed.Empty:
			console.Say("The library is empty, so the lines below work once you have imported or published something.")
		default:
			console.Say("The library is on %s, and its plugin on the branch %s.", pushed.Remote, target.Plugin.Branch)
		}
	}
	console.Say("\n%s", teammateLines(target))
	return nil
}

// checkPlugin only warns, as checkRemote does. pushed says that the remote has answered, and has the library.
func (d *doctor) checkPlugin(ctx context.Context, r report, pushed bool) {
	const topic, patience = "plugin", time.Minute
	target, err := d.Config.Remote.Parse()
	if err != nil || target.Plugin.Branch == "" {
		return // checkConfig has said what is wrong
	}
	if !pushed {
		r.Warn(topic, errors.New("not checked, as the remote comes first"))
	} else if err := d.library.Remote.CheckPlugin(ctx, console.Viewer(ctx), patience); err != nil {
		r.Warn(topic, err)
	} else {
		r.Pass(topic, "%s, on the branch %s", target.Plugin.Name, target.Plugin.Branch)
	}
	view, err := d.library.Git.Current(ctx, skills.Local)
	if err != nil {
		return // checkLibrary has said why
	}
	if disarmed, err := interop.Disarmed(view.FS, interop.Public(view.Pack).Skills); err != nil {
		r.Warn(topic, err)
	} else if len(disarmed) > 0 {
		r.Warn(topic, fmt.Errorf("so that nothing runs unasked on a teammate's machine, these Skills lose keys there: %s",
			strings.Join(disarmed, ", ")))
	}
	console.Say("\n%s\n", teammateLines(target))
}

// teammateLines says how each coding agent installs the plugin, and keeps it current.
func teammateLines(r gitops.Remote) string {
	address, first, ok := installable(r.Address.String())
	if !ok {
		return "Coding agents install only from an http, https or ssh address, so teammates cannot use " +
			r.Address.String() + ". Serve that repository, and run amux setup --remote with its address."
	}
	branch := string(r.Plugin.Branch)
	return first + fmt.Sprintf(`A teammate runs one of these, once, and needs no amux.

Claude Code, which gets the experts and the Skills:
  claude plugin marketplace add %[2]s && claude plugin install %[1]s@%[1]s
Codex, which gets only the Skills, and updates them at each start:
  codex plugin marketplace add %[3]s --ref %[4]s && codex plugin add %[1]s@%[1]s
Other agents, which get only the Skills, and new text from "npx skills update":
  npx skills add %[2]s

Claude Code updates by itself with this in ~/.claude/settings.json, or in a project's .claude/settings.json:
  {"extraKnownMarketplaces": {%[1]q: {"source": {"source": "git", "url": %[5]q, "ref": %[6]q}, "autoUpdate": true}},
   "enabledPlugins": {"%[1]s@%[1]s": true}}
or else when told to:
  claude plugin marketplace update %[1]s && claude plugin update %[1]s@%[1]s`,
		r.Plugin.Name, shellWord(address+"#"+branch), shellWord(address), shellWord(branch), address, branch)
}

// installable returns a repository's address in a form that every installer takes, and what a teammate must do
// first for that form to reach it. It reports false if there is no such form.
func installable(address string) (usable, first string, ok bool) {
	alias := func(usable string) (string, string, bool) {
		return usable, fmt.Sprintf("Claude Code takes an ssh address only as USER@HOST:PATH, so a teammate first gives git that name for it:\n"+
			"  git config --global %s %s\n\n", shellWord("url."+address+".insteadOf"), shellWord(usable)), true
	}
	switch {
	case strings.HasPrefix(address, "/"):
		return "", "", false
	case strings.Contains(address, "://"):
	case strings.Contains(address, "@"):
		return address, "", true
	default:
		return alias("git@" + address)
	}
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return "", "", false
	case u.Scheme == "https" && strings.Contains(u.Path, "/_git/"): // Azure's, which Claude Code takes as it is
		return address, "", true
	case u.Scheme == "http" || u.Scheme == "https":
		return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git") + ".git", "", true
	case u.Scheme != "ssh":
		return "", "", false
	}
	// Claude Code takes only git's short form, which has no place for a port.
	usable = cmp.Or(u.User.Username(), "git") + "@" + u.Hostname() + ":" + strings.Replace(u.Path, "/~", "~", 1)
	if u.Port() != "" && u.Port() != "22" || u.User == nil {
		return alias(usable)
	}
	return usable, "", true
}

var plainWord = regexp.MustCompile(`^[\w@/][\w@%+=:,./#~-]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
