package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A partialBlock puts a content block of the Messages API together from its deltas.
type partialBlock struct {
	start fields
	grown map[string]*strings.Builder // by field
	call  *partialCall                // if it is a tool_use
}

// blockStream is what a partialAnswer needs besides, for the Messages API.
type blockStream struct {
	blocks  []*partialBlock
	byIndex map[int]*partialBlock
	counts  fields // the latest of each; they are totals, and an event may leave some out
}

var ollamaMessageID = regexp.MustCompile(`^msg_[0-9a-f]{24}$`)

// read passes over events that it does not know, as the API asks.
func (*anthropicFormat) read(data []byte, a *partialAnswer) error {
	var event struct {
		Type    string          `json:"type"`
		Index   lenientInt      `json:"index"`
		Block   fields          `json:"content_block"`
		Delta   lenient[fields] `json:"delta"`
		Usage   lenient[fields] `json:"usage"`
		Error   *apiError       `json:"error"`
		Message lenient[struct {
			ID    string `json:"id"`
			Usage fields `json:"usage"`
		}] `json:"message"`
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	if event.Error != nil && !blankError.MatchString(event.Error.raw) {
		return event.Error
	}
	switch event.Type {
	case "error":
		return parseError(data)
	case "message_start":
		a.fromOllama = ollamaMessageID.MatchString(event.Message.Value.ID)
		a.addCounts(event.Message.Value.Usage)
	case "content_block_start":
		a.startBlock(event.Index.orZero(), event.Block)
	case "content_block_delta":
		return a.growBlock(event.Index.orZero(), event.Delta.Value)
	case "message_delta":
		a.finish = cmp.Or(event.Delta.Value.text("stop_reason"), a.finish)
		a.addCounts(event.Usage.Value)
	}
	return nil
}

// addCounts takes in a usage, whose input_tokens leave out what was read from the cache or written to it.
func (a *partialAnswer) addCounts(usage fields) {
	count := func(name string) lenientInt {
		// Some gateways send 0 for what they have counted in an earlier event.
		if given := parseInt(usage[name]); given.orZero() > 0 || given.orNil() != nil && a.counts[name] == nil {
			a.counts = a.counts.with(name, usage[name])
		}
		return parseInt(a.counts[name])
	}
	input, output := count("input_tokens"), count("output_tokens").orZero()
	read, written := count("cache_read_input_tokens").orZero(), count("cache_creation_input_tokens").orZero()
	if input.orNil() != nil {
		a.usage = Usage{Input: new(input.orZero() + read + written), Cached: read, Output: output}
	}
}

func (a *partialAnswer) startBlock(index int, start fields) {
	block := &partialBlock{start: start, grown: map[string]*strings.Builder{}}
	switch start.text("type") {
	case "text":
		a.write(start.text("text"))
	case "tool_use":
		a.addCall(callPiece{index: new(len(a.calls)), id: start.text("id"), Function: Function{Name: start.text("name")}})
		block.call = a.calls[len(a.calls)-1]
		if input := string(start["input"]); input != "{}" && input != "null" && input != `""` { // a gateway may send it whole
			block.call.arguments.WriteString(input)
		}
		delete(start, "input")
	}
	if a.byIndex == nil {
		a.byIndex = map[int]*partialBlock{}
	}
	a.blocks, a.byIndex[index] = append(a.blocks, block), block
	a.kept += callOverhead + start.size()
}

func (a *partialAnswer) growBlock(index int, delta fields) error {
	block := a.byIndex[index]
	if block == nil {
		return fmt.Errorf("%w: block %d never began", errCut, index)
	}
	switch name := strings.TrimSuffix(delta.text("type"), "_delta"); name {
	case "text":
		a.write(block.grow(name, delta.text(name)))
	case "thinking", "signature":
		a.kept += len(block.grow(name, delta.text(name)))
	case "input_json":
		if piece := delta.text("partial_json"); block.call != nil {
			block.call.arguments.WriteString(piece)
			a.kept += len(piece)
		}
	}
	return nil
}

// grow adds piece to a field, and returns it.
func (b *partialBlock) grow(name, piece string) string {
	if b.grown[name] == nil {
		b.grown[name] = &strings.Builder{}
		b.grown[name].WriteString(b.start.text(name))
	}
	b.grown[name].WriteString(piece)
	return piece
}

// whole returns the block with every field that it came with, except a call's input.
func (b *partialBlock) whole() fields {
	block := b.start
	for name, text := range b.grown {
		block = block.with(name, text.String())
	}
	return block
}
