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

// say prints a line of a result, which may quote anybody's text.
func say(format string, args ...any) {
	fmt.Println(terminal.Visible(fmt.Sprintf(format, args...)))
}
