package servers

import (
	"fmt"
	"slices"
)

// The model is a lookup table in the shape of a transformer: each token decides
// the next, and its one layer adds nothing. The chat template ends the prompt with
// a cue token, and the model recites what follows that cue. It calls a tool after each
// user message, and then says whether the server showed it one result or several.
// So a reply proves that the server parsed the conversation that it was sent.
const (
	// Model is the model's name.
	Model = "tiny"
	// Thought comes before each tool call. No user may see it.
	Thought = "Checking the library."
	// FirstReply is the answer after the first tool result of a conversation.
	FirstReply = "One result so far."
	// LaterReply is the answer after any later one.
	LaterReply = "Several results so far."
)

const startOfTurn, endOfTurn = "<|im_start|>", "<|im_end|>"

// Each recital is a cue and the tokens that follow it. No token may be in two.
var recitals = [][]string{
	{"<|call|>", "<think>", Thought, "</think>", "<tool_call>", "\n" + `{"name": "local_expert_read", "arguments": {}}` + "\n", "</tool_call>"},
	{"<|first|>", FirstReply},
	{"<|later|>", LaterReply},
}

// The templates write ChatML with Hermes-style tool calls, which both servers can parse.
const (
	jinjaTemplate = `{%- for tool in tools or [] %}<|im_start|>system
{{ tool | tojson }}<|im_end|>
{% endfor %}
{%- set seen = namespace(results=0) %}
{%- for message in messages %}
{%- if message.role == 'tool' %}{% set seen.results = seen.results + 1 %}{% endif -%}
<|im_start|>{{ message.role }}
{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}
{{- message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% if messages[-1].role != 'tool' %}<|call|>{% elif seen.results == 1 %}<|first|>{% else %}<|later|>{% endif %}
{%- endif %}`

	ollamaTemplate = `{{- range .Tools }}<|im_start|>system
{{ json . }}<|im_end|>
{{ end }}
{{- $cue := "" }}{{ $afterResult := "<|first|>" }}
{{- range .Messages }}
{{- if eq .Role "tool" }}{{ $cue = $afterResult }}{{ $afterResult = "<|later|>" }}{{ else }}{{ $cue = "<|call|>" }}{{ end -}}
<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}
{{- .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
{{ $cue }}`
)

// A vocabulary spells all text in bytes, except the tokens of the recitals.
type vocabulary struct {
	tokens []string
	kinds  []int32
}

func newVocabulary() vocabulary {
	const normal, unknown, control, userDefined, singleByte = 1, 2, 3, 4, 6
	var v vocabulary
	add := func(kind int32, tokens ...string) {
		v.tokens, v.kinds = append(v.tokens, tokens...), append(v.kinds, slices.Repeat([]int32{kind}, len(tokens))...)
	}
	add(unknown, "<unk>")
	add(control, "<s>", startOfTurn, endOfTurn)
	add(normal, "▁") // SentencePiece's space
	for b := range 256 {
		add(singleByte, fmt.Sprintf("<0x%02X>", b))
	}
	for _, recital := range recitals {
		add(control, recital[0])
		add(userDefined, recital[1:]...)
	}
	return v
}

func (v vocabulary) id(token string) int { return slices.Index(v.tokens, token) }

const width = 64 // of an embedding

func matrix(rows int) tensor {
	return tensor{[]uint64{width, uint64(rows)}, make([]float32, width*rows)}
}

// weights gives each token of a recital an axis of its own, which the output
// maps to its successor. All other tokens share axis 0, and end the turn.
func weights(v vocabulary) map[string]tensor {
	const certain = 10 // large enough that sampling never picks another token
	embedding, output := matrix(len(v.tokens)), matrix(len(v.tokens))
	axes := map[string]int{}
	output.values[v.id(endOfTurn)*width] = certain
	for _, recital := range recitals {
		for i, next := range slices.Concat(recital[1:], []string{endOfTurn}) {
			axis := len(axes) + 1
			axes[recital[i]], output.values[v.id(next)*width+axis] = axis, certain
		}
	}
	for id, token := range v.tokens {
		embedding.values[id*width+axes[token]] = 1
	}
	ones := tensor{[]uint64{width}, slices.Repeat([]float32{1}, width)}
	all := map[string]tensor{
		"token_embd.weight": embedding, "output.weight": output,
		"output_norm.weight": ones, "blk.0.attn_norm.weight": ones, "blk.0.ffn_norm.weight": ones,
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		all["blk.0."+name+".weight"] = matrix(width)
	}
	return all
}

func modelFile() []byte {
	v := newVocabulary()
	return encodeGGUF(map[string]any{
		"general.architecture":                   "llama",
		"general.file_type":                      0,
		"llama.block_count":                      1,
		"llama.context_length":                   1 << 17,
		"llama.embedding_length":                 width,
		"llama.feed_forward_length":              width,
		"llama.attention.head_count":             1,
		"llama.attention.head_count_kv":          1,
		"llama.attention.layer_norm_rms_epsilon": 1e-5,
		"tokenizer.chat_template":                jinjaTemplate,
		"tokenizer.ggml.model":                   "llama",
		"tokenizer.ggml.tokens":                  v.tokens,
		"tokenizer.ggml.token_type":              v.kinds,
		"tokenizer.ggml.scores":                  make([]float32, len(v.tokens)),
		"tokenizer.ggml.bos_token_id":            v.id("<s>"),
		"tokenizer.ggml.eos_token_id":            v.id(endOfTurn),
		"tokenizer.ggml.add_bos_token":           false,
		"tokenizer.ggml.add_space_prefix":        false,
	}, weights(v))
}
