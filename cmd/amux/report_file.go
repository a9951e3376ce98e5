package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// A reportFile is where a flag asks for a report. It is empty if none is wanted.
type reportFile string

func htmlFlag(command *cobra.Command, file *reportFile) {
	command.Flags().StringVar((*string)(file), "html", "", "also write the result, with every answer, as a web page to `FILE`")
}

// check finds out that the file cannot be written before any run is spent. It leaves things as they were.
func (f reportFile) check() error {
	if f == "" {
		return nil
	}
	_, absent := os.Lstat(string(f))
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("nothing was run, because the report cannot be written: %w; name a file in a folder that exists", err)
	}
	if err := file.Close(); err != nil || absent == nil {
		return err
	}
	return os.Remove(string(f))
}

// writeReport stores a result in a format, if a file was asked for.
func writeReport[T any](f reportFile, format func(T) ([]byte, error), result T) error {
	if f == "" {
		return nil
	}
	report, err := format(result)
	if err != nil {
		return err
	}
	return os.WriteFile(string(f), report, 0o666)
}
