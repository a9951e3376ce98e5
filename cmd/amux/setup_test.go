package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"amux/cmd/amux/internal/config"
	"amux/testdata/standin/feishu"
	"amux/testdata/standin/model"
	"amux/testdata/standin/slack"
)

// converse runs amux at a terminal. The dialogue alternates what it must show and what is typed then.
func converse(t *testing.T, home string, args []string, dialogue ...string) (shown string, err error) {
	t.Helper()
	return converseWith(t, inOwnHome(home, "amux", args...), dialogue...)
}

func converseWith(t *testing.T, command *exec.Cmd, dialogue ...string) (shown string, err error) {
	t.Helper()
	screen, err := pty.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	for seen, piece := 0, make([]byte, 4096); ; {
		n, err := screen.Read(piece)
		if shown += string(piece[:n]); err != nil { // as it is when amux ends
			break
		}
		if len(dialogue) > 0 && strings.Contains(shown[seen:], dialogue[0]) {
			fmt.Fprint(screen, dialogue[1])
			seen, dialogue = len(shown), dialogue[2:]
		}
	}
	if err = command.Wait(); len(dialogue) > 0 {
		t.Fatalf("amux never showed %q in:\n%s", dialogue[0], shown)
	}
	return shown, err
}

func TestSetupGuidesANewcomerAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	const key, wrongKey = "sk-the-right-key", "sk-a-wrong-key"
	endpoint := model.Start(func(request model.Request) model.Move {
		if request.Authorization != "Bearer "+key {
			return model.Status(401, request.Authorization)
		}
		return model.Text("OK")
	})
	defer endpoint.Close()
	tenant := feishu.Start(feishu.Team)
	defer tenant.Close()
	tenant.ServeRegistration()

	home, args := t.TempDir(), []string{"setup", "--bot-base-url", tenant.URL}
	shown, err := converse(t, home, args,
		"Choose", "8\r", "Base URL", endpoint.URL+"\r", "API key", wrongKey+"\r", "Model", "m1\r",
		"Choose", "custom\r", "Base URL", endpoint.URL+"\r", "API key", key+"\r", "Model", "m1\r",
		"Choose", "2\r", "App ID (", tenant.ID+"\r", "App Secret (", tenant.Secret+"\r", "Who may chat", "\r")
	if err != nil || !strings.Contains(shown, "rejected the key (401)") || !strings.Contains(shown, "agents.builtin.env.AMUX_API_KEY") {
		t.Fatalf("%v, after:\n%s", err, shown)
	}
	diagnosis, err := inOwnHome(home, "amux", "doctor").CombinedOutput()
	if err != nil {
		t.Errorf("what setup wrote does not work:\n%s", diagnosis)
	}
	for _, secret := range []string{key, wrongKey, tenant.Secret} {
		if strings.Contains(shown+string(diagnosis), secret) {
			t.Errorf("%s was shown", secret)
		}
	}

	// The second time it asks before it replaces either, and Ctrl-C ends it.
	file := config.Path(filepath.Join(home, ".amux"))
	before, _ := os.ReadFile(file)
	shown, err = converse(t, home, args,
		"Choose", "8\r", "Base URL", endpoint.URL+"\r", "API key", "\r", "Model", "m2\r", "Replace the agent builtin", "\r",
		"Choose", "\r", "Choose", "2\r", "App ID (", tenant.ID+"\r", "App Secret (", "another\r", "Replace the bot", "no\r", "Choose", "\x03")
	if after, _ := os.ReadFile(file); err == nil || string(after) != string(before) {
		t.Errorf("%v, and the config is now:\n%s\nafter:\n%s", err, after, shown)
	}

	if shown, err := converse(t, t.TempDir(), append(args, "--qr")); err != nil || !strings.Contains(shown, "█ ▄▄▄▄▄ █") {
		t.Errorf("%v, and no QR code in:\n%s", err, shown)
	}
}

func TestSetupConnectsSlackAtATerminal(t *testing.T) {
	t.Parallel()
	workspace := slack.Start()
	defer workspace.Close()
	home := t.TempDir()
	file := config.Path(filepath.Join(home, ".amux"))
	// setUp skips the model, and chooses Slack.
	setUp := func(tokens []string, dialogue ...string) (shown, saved string) {
		t.Helper()
		command := inOwnHome(home, "amux", "setup", "--bot-base-url", workspace.URL)
		command.Env = append(command.Env, tokens...)
		shown, err := converseWith(t, command, append([]string{"Choose", "skip\r", "Choose", "4\r"}, dialogue...)...)
		written, _ := os.ReadFile(file)
		if err != nil || strings.Contains(shown+string(written), slack.BotToken) || strings.Contains(shown+string(written), slack.AppToken) {
			t.Fatalf("%v, or a token is in:\n%s\n%s", err, shown, written)
		}
		return shown, string(written)
	}

	shown, saved := setUp(nil, "Choose", "\r")
	if !strings.Contains(shown, "manifest_json=") || !strings.Contains(shown, "SLACK_BOT_TOKEN is not set") || strings.Contains(saved, "slack") {
		t.Fatalf("without tokens, it saved:\n%s\nafter:\n%s", saved, shown)
	}

	tokens := []string{"SLACK_BOT_TOKEN=" + slack.BotToken, "SLACK_APP_TOKEN=" + slack.AppToken}
	shown, saved = setUp(tokens, "Your member ID", "@alice\r", "Choose", "4\r", "Your member ID", "UALICE\r",
		"Who may chat", "\r")
	if !strings.Contains(shown, "no member ID") || !strings.Contains(shown, "all are granted") || !strings.Contains(saved, "kind: slack") || !strings.Contains(saved, "UALICE") {
		t.Fatalf("it saved:\n%s\nafter:\n%s", saved, shown)
	}

	if shown, again := setUp(tokens, "Who may chat", "\r"); again != saved {
		t.Errorf("a second setup saved:\n%s\nafter:\n%s", again, shown)
	}
}
