package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"amux/bridge/terminal"
)

func jsonFlag(command *cobra.Command, value *bool) {
	command.Flags().BoolVar(value, "json", false, "print the result as JSON")
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// say prints a line. It makes control characters visible, since the line may quote untrusted text.
func say(format string, args ...any) {
	fmt.Println(terminal.Visible(fmt.Sprintf(format, args...)))
}
