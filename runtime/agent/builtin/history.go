package builtin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"amux/runtime/agent/model"
)

const historyVersion = 1

// What the model is told in place of what never came.
const (
	noResult = "Error: this call was interrupted, and may or may not have taken effect."
	noAnswer = "(This turn ended without an answer.)"
)

// A history is the conversation without the instructions, which each launch
// brings anew. After every change it is one that an endpoint accepts, and is on disk.
type history struct {
	path     string // empty: keep nothing
	messages []model.Message

	trimmed       bool    // its oldest turns are gone
	tokensPerByte float64 // the highest rate that Ollama has reported
}

type storedHistory struct {
	Version       int             `json:"version"`
	Messages      json.RawMessage `json:"messages"`
	Trimmed       bool            `json:"trimmed,omitempty"`
	TokensPerByte float64         `json:"tokens_per_byte,omitempty"`
}

func (h *history) load() error {
	data, err := os.ReadFile(h.path)
	var stored storedHistory
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err == nil && stored.Version != historyVersion {
		err = fmt.Errorf("it has format %d, and this amux reads format %d; update amux", stored.Version, historyVersion)
	}
	if err == nil {
		err = json.Unmarshal(stored.Messages, &h.messages)
	}
	if err != nil {
		return fmt.Errorf("read the conversation: %w", err)
	}
	h.trimmed, h.tokensPerByte = stored.Trimmed, stored.TokensPerByte
	return nil
}

func (h *history) save() error {
	if h.path == "" {
		return nil
	}
	messages, err := json.Marshal(h.messages)
	if err != nil {
		return err
	}
	data, err := json.Marshal(storedHistory{historyVersion, messages, h.trimmed, h.tokensPerByte})
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(h.path, data, 0o600, renameio.WithTempDir(filepath.Dir(h.path))); err != nil {
		return fmt.Errorf("save the conversation: %w", err)
	}
	return nil
}

// endTurn gives the last turn an answer if it has none. Some endpoints insist on that.
func (h *history) endTurn() {
	if n := len(h.messages); n > 0 && h.messages[n-1].Role != model.AssistantRole {
		h.messages = append(h.messages, model.Message{Role: model.AssistantRole, Content: noAnswer})
	}
}

// catchUp adds the turns that were taken elsewhere, for ask to save. amux sends them
// again after a turn that failed, so those that were here already are passed over.
func (h *history) catchUp(earlier []Exchange) {
	h.endTurn()
	known := map[Exchange]bool{}
	for i := 1; i < len(h.messages); i++ {
		known[Exchange{Question: h.messages[i-1].Content, Answer: h.messages[i].Content}] = true
	}
	for _, x := range earlier {
		if x.Question = EarlierNote + "\n\n" + x.Question; !known[x] {
			h.messages = append(h.messages,
				model.Message{Role: model.UserRole, Content: x.Question}, model.Message{Role: model.AssistantRole, Content: x.Answer})
		}
	}
}

// ask begins a turn.
func (h *history) ask(text string, images []string) error {
	if len(images) > 0 {
		h.dropImages()
	}
	h.endTurn()
	text = cmp.Or(text, "(empty message)")
	h.messages = append(h.messages, model.Message{Role: model.UserRole, Content: text, ImageCount: len(images), Images: images})
	return h.save()
}

// answer adds what the model said, and for each of its calls a placeholder that setResult replaces.
func (h *history) answer(m model.Message) error {
	if m.Content == "" && len(m.ToolCalls) == 0 {
		return nil
	}
	before := turns(h.messages)
	h.messages = fit(h.messages, maxHistoryBytes)
	h.trimmed = h.trimmed || turns(h.messages) < before
	h.messages = append(h.messages, m)
	for _, call := range m.ToolCalls {
		h.messages = append(h.messages, model.Message{Role: model.ToolRole, ToolCallID: call.ID, Content: noResult})
	}
	return h.save()
}

func (h *history) setResult(callID, result string) error {
	for i, m := range slices.Backward(h.messages) {
		if m.ToolCallID == callID {
			h.messages[i].Content = cmp.Or(result, "(empty)")
			break
		}
	}
	return h.save()
}

// withdraw removes what the model has not answered: the user's message, or its own last calls.
func (h *history) withdraw() error {
	h.messages = h.messages[:lastStep(h.messages)]
	return h.save()
}

// dropImages forgets the pictures. Only a conversation's latest ones are sent, and none is
// stored, so that neither a request nor the file grows with them.
func (h *history) dropImages() {
	for i := range h.messages {
		h.messages[i].Images = nil
	}
}
