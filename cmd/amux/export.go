package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"amux/gitops/refusal"
	"amux/skills"
)

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export REF DIR",
		Short: "Write an expert and its Skills under DIR/.claude, where coding agents read them",
		Args:  cobra.ExactArgs(2),
		RunE: inHome(asOwner(readingLibrary(func(ctx context.Context, h *home, args []string) error {
			ref, err := refArgument(args[0])
			if err != nil {
				return err
			}
			files, err := h.editor.Catalog().Export(ctx, owner(ctx), ref)
			if err != nil {
				return err
			}
			dir := args[1]
			if err := overwritesNothing(files, dir); err != nil {
				return err
			}
			if err := files.Write(dir); err != nil {
				return fmt.Errorf("%w; name a folder that you can write, with no link that leads out of it", err)
			}
			say("Exported %s to %s.", ref, filepath.Join(dir, ".claude"))
			return nil
		}))),
	}
}

// overwritesNothing refuses if dir has other content at the path of any of the files.
func overwritesNothing(files skills.Files, dir string) error {
	refused := refusal.New(refusal.AlreadyExists, "Nothing was exported, because amux overwrites nothing. Remove these, or name another folder.")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if data, err := os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w; name a folder that you can write", err)
		} else if err == nil && !bytes.Equal(data, files[name].Data) {
			refused.Findings = append(refused.Findings, skills.Finding{Path: path, Message: "differs from the library's"})
		}
	}
	if len(refused.Findings) > 0 {
		return refused
	}
	return nil
}
