package setup

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"amux/cmd/amux/internal/config"
	"amux/cmd/amux/internal/console"
	"amux/cmd/amux/internal/home"
)

// An editor collects changes to a home's config.yaml and saves them together. It asks before it replaces anything.
type editor struct {
	*home.Home

	ask            *console.Asker
	force, noCheck bool
	edits          []config.Edit // not saved yet
	notes          []string      // printed after the edits are saved
}

// stage queues an edit for the next save. An empty value removes the key.
func stage[T string | []string](e *editor, value T, path ...string) {
	edit := config.Edit{Path: path}
	if len(value) > 0 {
		edit.Value = value
	}
	e.edits = append(e.edits, edit)
}

func (e *editor) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

func (e *editor) save() (err error) {
	if len(e.edits) == 0 {
		return nil
	}
	if err := config.Save(e.Path, e.edits...); err != nil {
		return err
	}
	console.Say("Saved %s, which only you can read.", config.Path(e.Path))
	for _, note := range e.notes {
		console.Say("%s", note)
	}
	e.edits, e.notes = nil, nil
	e.Config, err = config.Load(e.Path)
	return err
}

// confirmReplace returns an error unless the user agrees to replace what, or passed --force.
func (e *editor) confirmReplace(ctx context.Context, what string) error {
	if e.force {
		return nil
	}
	if agreed, err := e.ask.Confirm(ctx, "Replace "+what+"?"); agreed || err != nil {
		return err
	} else if e.ask.Interactive() {
		return fmt.Errorf("config.yaml keeps %s", what)
	}
	return fmt.Errorf("config.yaml already has %s, so it was left as it is; add --force to replace that", what)
}

// A secret is either the name of a variable, or a typed value that must be saved in config.yaml.
type secret struct{ variable, typed string }

// askSecret reads a secret, or $NAME for the variable that holds it.
func (e *editor) askSecret(ctx context.Context, question, flag string) (secret, error) {
	answer, err := e.ask.Hidden(ctx, question, flag)
	if name, ok := strings.CutPrefix(answer, "$"); ok {
		return secret{variable: strings.Trim(name, "{}")}, err
	}
	return secret{typed: answer}, err
}

// variableName matches text that is safe to print. Anything else may be a secret, passed by mistake for a variable's name.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// requireSet refuses a secret that cannot be tried, because its variable is empty.
func (e *editor) requireSet(key secret, what string) error {
	switch {
	case e.noCheck || key.typed != "" || key.variable == "" || isSet(key.variable):
		return nil
	case variableName.MatchString(key.variable):
		return fmt.Errorf("%s is not set; set it to the %s, and run amux setup again", key.variable, what)
	}
	return fmt.Errorf("the variable for the %s is not set; put the %[1]s in one, and give that variable's name", what)
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

// noteSecret says where amux will find a secret.
func (e *editor) noteSecret(key secret, what, place string) {
	switch {
	case e.Config.FromVariable(place, key.typed):
		e.note("The %s still comes from the variable that %s names: keep that set wherever amux runs.", what, place)
	case key.typed != "":
		e.note("The %s is in that file, as %s.", what, place)
	case key.variable != "":
		e.note("The %s is not in that file: keep %s set wherever amux runs.", what, key.variable)
	}
}
