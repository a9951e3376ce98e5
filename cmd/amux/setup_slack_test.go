package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"amux/cmd/amux/internal/config"
	"amux/testdata/standin/slack"
)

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

	tokens := []string{botTokenVariable + "=" + slack.BotToken, appTokenVariable + "=" + slack.AppToken}
	shown, saved = setUp(tokens, "Your member ID", "@alice\r", "Choose", "4\r", "Your member ID", "UALICE\r")
	if !strings.Contains(shown, "no member ID") || !strings.Contains(shown, "all are granted") || !strings.Contains(saved, "kind: slack") || !strings.Contains(saved, "UALICE") {
		t.Fatalf("it saved:\n%s\nafter:\n%s", saved, shown)
	}

	if shown, again := setUp(tokens); again != saved {
		t.Errorf("a second setup saved:\n%s\nafter:\n%s", again, shown)
	}
}
