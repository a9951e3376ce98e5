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
	if err := c.fill(o, files); err != nil {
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

func (c *Case) fill(o object, files *fixtures) error {
	if o == nil {
		return errors.New(`it is not an object; write it as {"prompt": ..., "assertions": [...]}`)
	}
	o = flattened(o)
	if err := c.fillQuestion(o); err != nil {
		return err
	}
	if err := c.fillChecks(o); err != nil {
		return err
	}
	for _, entry := range asList(o.first(fileKeys...)) {
		found, err := files.find(entry)
		if err != nil {
			return err
		}
		c.fixtures = append(c.fixtures, found...)
	}
	return nil
}

func (c *Case) fillQuestion(o object) error {
	for _, entry := range asList(o.first(historyKeys...)) {
		m := asObject(entry)
		text, ok := m.first("text", "content").(string)
		if !ok {
			return errors.New(`its history cannot be read; write each turn as {"role": "user", "text": ...}`)
		}
		c.History = append(c.History, Message{Role: strings.ToLower(cmp.Or(asText(m.get("role")), "user")), Text: text})
	}
	c.Prompt = asText(o.first(promptKeys...))
	if last := len(c.History) - 1; c.Prompt == "" && last >= 0 && c.History[last].Role == "user" {
		c.Prompt, c.History = c.History[last].Text, slices.Clip(c.History[:last])
	}
	if c.Prompt == "" {
		return errors.New("it asks nothing; give it a prompt")
	}
	return nil
}

func (c *Case) fillChecks(o object) error {
	c.Expected = asText(o.first(expectedKeys...))
	if err := c.addOwnChecks(o); err != nil {
		return err
	}
	for _, key := range assertionKeys {
		for _, item := range asList(o.get(key)) {
			if err := c.addAssertion(item); err != nil {
				return err
			}
		}
	}
	for _, key := range forbiddenKeys {
		for _, item := range asList(o.get(key)) {
			c.Assertions = append(c.Assertions, "The expert avoids this: "+sentenceOf(item))
		}
	}
	if len(c.Checks) == 0 && len(c.Sentences()) == 0 {
		return errors.New("it has nothing to check; give it assertions, expected_output or an exact check such as must_contain")
	}
	return nil
}
