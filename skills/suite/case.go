package suite

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"amux/skills"
)

// A Case is a prompt, and what any good answer to it satisfies.
type Case struct {
	// ID is as written, so two cases may share one. A case with none gets # and its position.
	ID string
	// Source is the suite's path in the Pack.
	Source string
	// Skipped says why the case cannot run. It is empty if it can.
	Skipped string

	Prompt  string
	History []Message
	// Expected describes a good answer. It is graded only if the case has no check and no assertion.
	Expected   string
	Assertions []string
	Checks     []Check

	unnamed  bool // its ID is only its position
	fixtures []fixture
	digest   [sha256.Size]byte // of all that is written but its id, and of its files
}

// A Message is one earlier turn of a conversation.
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// Sentences returns what a grader has to decide. It is empty if the case needs no grader.
func (c Case) Sentences() []string {
	if len(c.Assertions) == 0 && len(c.Checks) == 0 && c.Expected != "" {
		return []string{c.Expected}
	}
	return c.Assertions
}

// Files returns what the case puts in its run's workspace.
func (c Case) Files() skills.Files {
	files := skills.Files{}
	for _, f := range c.fixtures {
		maps.Copy(files, f.files)
	}
	return files
}

// Question returns all that the expert is told: the earlier turns, the names of the files, and the prompt.
func (c Case) Question() string {
	var text strings.Builder
	if len(c.History) > 0 {
		text.WriteString("The conversation so far:\n\n")
		for _, m := range c.History {
			fmt.Fprintf(&text, "[%s]\n%s\n\n", m.Role, m.Text)
		}
	}
	if len(c.fixtures) > 0 {
		text.WriteString("In your working folder:\n")
		for _, f := range c.fixtures {
			text.WriteString("- " + f.name + "\n")
		}
		text.WriteString("\n")
	}
	if len(c.History) > 0 {
		text.WriteString("Answer the next message.\n\n[user]\n")
	}
	return text.String() + c.Prompt
}

func newCase(entry any, position int, files *fixtures) Case {
	o := asObject(entry)
	id := asText(o.first(idKeys...))
	c := Case{ID: cmp.Or(id, fmt.Sprint("#", position)), Source: files.source, unnamed: id == ""}
	if err := c.fill(entry, files); err != nil {
		c.Skipped = err.Error()
	}
	delete(o, "id")
	digest := sha256.New()
	fmt.Fprint(digest, encode(o, "", ""))
	for _, f := range c.fixtures {
		fmt.Fprintf(digest, "%x", f.digest)
	}
	digest.Sum(c.digest[:0])
	return c
}

func (c *Case) fill(entry any, files *fixtures) error {
	written, ok := entry.(map[string]any)
	if !ok {
		return errors.New(`it is not an object; write it as {"prompt": ..., "assertions": [...]}`)
	}
	o := flattened(asObject(written))
	if err := c.fillQuestion(o); err != nil {
		return err
	}
	if err := c.fillChecks(o, written); err != nil {
		return err
	}
	for _, entry := range asList(o.first(fileKeys...)) {
		found, err := files.find(entry)
		if err != nil {
			return err
		}
		c.fixtures = append(c.fixtures, found...)
	}
	if len(c.fixtures) == 0 {
		c.fixtures = files.mentioned(o.items(fixtureKeys))
	}
	return nil
}

func (c *Case) fillQuestion(o object) error {
	c.Prompt = asText(o.first(promptKeys...))
	turns := o.first(historyKeys...)
	if turns == nil && c.Prompt == "" {
		turns = o.first(turnKeys...)
	}
	for _, entry := range asList(turns) {
		m := asObject(entry)
		if m != nil {
			entry = m.first(append([]string{"text", "content", "message", "user"}, promptKeys...)...)
		}
		text, ok := entry.(string)
		if !ok {
			return errors.New(`its history cannot be read; write each turn as {"role": "user", "text": ...}`)
		}
		c.History = append(c.History, Message{Role: strings.ToLower(cmp.Or(asText(m.get("role")), "user")), Text: text})
		if reply, ok := m.get("assistant").(string); ok {
			c.History = append(c.History, Message{Role: "assistant", Text: reply})
		}
	}
	if last := len(c.History) - 1; c.Prompt == "" && last >= 0 && c.History[last].Role == "user" {
		c.Prompt, c.History = c.History[last].Text, slices.Clip(c.History[:last])
	}
	if c.Prompt == "" {
		return errors.New("it asks nothing; give it a prompt")
	}
	return nil
}
