package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"amux/cmd/amux/internal/home"
	"amux/cmd/amux/internal/setup"
)

func setupCommand() *cobra.Command {
	var options setup.Options
	command := &cobra.Command{
		Use:   "setup",
		Short: "Connect a model, a Feishu, Lark or Slack bot, and the team's git server",
		Long: `Connect a model, a Feishu, Lark or Slack bot, and the team's git server. Each is tried before it is written to config.yaml.

At a terminal, setup asks for what it needs. With flags it sets up only the part
that they name, and needs no terminal. No flag takes a secret: name its variable.`,
		Example: `  amux setup
  amux setup --provider deepseek --api-key-env DEEPSEEK_API_KEY
  amux setup --base-url http://127.0.0.1:8000/v1 --model m1 --api-key-env MODEL_KEY
  amux setup --qr
  amux setup --brand lark --app-id cli_a1 --app-secret-env LARK_SECRET
  amux setup --slack --owner U012AB3CD
  amux setup --remote git@git.example.com:team/experts.git`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted, as it may be a key
				return errors.New("setup takes flags only")
			}
			return nil
		},
		RunE: inHome(asOwner(func(ctx context.Context, h *home.Home, _ []string) error {
			return setup.Run(ctx, h, options)
		})),
	}
	options.AddFlags(command)
	return command
}

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check git, the config, the library, the agents and the bots, and say what to mend",
		Args:  cobra.NoArgs,
		// Not inHome, which stops at a broken config.
		RunE: func(command *cobra.Command, _ []string) (err error) {
			h, configErr, err := home.OpenDespiteConfig(version)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, h.Close()) }()
			return setup.Doctor(command.Context(), h, configErr)
		},
	}
}
