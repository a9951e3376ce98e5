package terminal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"amux/bridge"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// maxChatName is the most bytes in the name of a chat.
const maxChatName = 256

// maxLineWithImages is well above what pictures may take, so that a turn whose
// pictures are too large goes on without them.
const maxLineWithImages = 32 << 20

// An inputLine is one line of JSON input.
type inputLine struct {
	text, from, chat string
	images           [][]byte
}

var roles = map[string]turn.Role{"owner": turn.Owner, "member": turn.Member, "bot": turn.Bot}

// parseInputLine reads keys itself, because json.Unmarshal would let a null, a
// repeated or a misspelt "from" speak as the owner. With an error, the
// result still names the chat to report it in.
func parseInputLine(line string) (inputLine, error) {
	r := inputLine{from: "owner", chat: mainChat}
	if len(line) > maxLine && !strings.Contains(line, `"images"`) {
		return r, errLongLine
	}
	if !json.Valid([]byte(line)) || !strings.HasPrefix(strings.TrimSpace(line), "{") {
		return r, invalid(`the line is not a JSON object; send one such as {"text": "hello"}`)
	}
	var first error
	if !utf8.ValidString(line) {
		first = invalid("the line is not UTF-8; convert it and send it again")
	}
	seen := map[string]bool{}
	decoder := json.NewDecoder(strings.NewReader(line))
	_, _ = decoder.Token() // The line is a valid object, so decoding cannot fail.
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		_ = decoder.Decode(&value)
		if seen[key] {
			first = cmp.Or(first, invalid("the key %.40q is given twice; give it once", key))
			continue
		}
		seen[key] = true
		first = cmp.Or(first, r.set(key, value))
	}
	if len(r.text) > maxLine {
		first = cmp.Or[error](first, errLongLine)
	} else if strings.TrimSpace(r.text) == "" && len(r.images) == 0 {
		first = cmp.Or(first, invalid(`"text" is missing or blank; put the message in it`))
	}
	return r, first
}

func (r *inputLine) set(key string, value json.RawMessage) error {
	var s string
	isString := value[0] == '"' && json.Unmarshal(value, &s) == nil
	switch key {
	case "images":
		// media_type is not needed, as a picture's type is read from its bytes.
		var images []struct{ Data []byte }
		if json.Unmarshal(value, &images) != nil {
			return invalid(`"images" must be a list such as [{"media_type": "image/png", "data": "BASE64"}]`)
		}
		for _, image := range images {
			r.images = append(r.images, image.Data)
		}
	case "text":
		if !isString {
			return invalid(`"text" must be a string`)
		}
		r.text = s
	case "from":
		if _, known := roles[s]; !known {
			return invalid(`"from" is %.40s; it must be "owner", "member" or "bot"`, value)
		}
		r.from = s
	case "chat":
		if s == "" || len(s) > maxChatName {
			return invalid(`"chat" must be a string of 1 to %d bytes`, maxChatName)
		}
		r.chat = s
	default:
		return invalid(`unknown key %.40q; the keys are "text", "from", "chat" and "images"`, key)
	}
	return nil
}

// sender returns who the line speaks for. Owner is the user who runs amux.
func (r inputLine) sender(owner turn.Sender) turn.Sender {
	if role := roles[r.from]; role != turn.Owner {
		return turn.Sender{Role: role, ID: owner.ID + ":" + r.from}
	}
	return owner
}

func invalid(format string, args ...any) error {
	return refusal.New(refusal.InvalidRequest, format, args...)
}

// A record is one line of JSON output.
type record struct {
	Chat      string              `json:"chat"`
	Type      bridge.EventType    `json:"type"`
	Text      string              `json:"text"`
	Code      refusal.Code        `json:"code,omitempty"`
	Revision  gitops.Revision     `json:"revision,omitempty"`
	Verdict   turn.Verdict        `json:"verdict,omitempty"`
	Cases     []turn.CaseResult   `json:"cases,omitzero"`
	Outcome   turn.ImproveOutcome `json:"outcome,omitempty"`
	BadSuites []string            `json:"bad_suites,omitempty"`
	*previewRecord
}

type previewRecord struct {
	Target   string           `json:"target_ref"`
	Also     []skills.Ref     `json:"also_refs,omitempty"`
	Diff     string           `json:"diff"`
	Hunks    []gitops.Hunk    `json:"hunks"`
	Since    string           `json:"since,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Tree     gitops.TreeID    `json:"tree"`
	Warnings []skills.Warning `json:"warnings"`
}

func newRecord(chat string, e bridge.Event) record {
	r := record{Chat: chat, Type: e.Type(), Text: e.Text}
	if e.Footer != "" {
		r.Text += "\n" + e.Footer
	}
	if p := e.Preview(); p != nil {
		warnings := append([]skills.Warning{}, p.Warnings...) // never null
		r.previewRecord = &previewRecord{
			Target: p.Target.String(), Diff: p.Diff, Hunks: p.Hunks(), Since: p.Since(),
			Reason: p.Reason, Tree: p.Tree, Warnings: warnings,
			Also: slices.DeleteFunc(slices.Clone(p.Experts), func(ref skills.Ref) bool { return ref == p.Target }),
		}
	}
	if e.Type() == bridge.Progress {
		r.Type = bridge.Notice
	}
	switch p := e.Post.(type) {
	case turn.Failure:
		r.Code = refusal.From(p.Err).Code
	case turn.Published:
		r.Revision = p.Revision
	case turn.Report:
		r.Verdict = p.Verdict
	case turn.TestReport:
		r.Cases, r.BadSuites = p.Cases, p.BadSuites
	case turn.Improvement:
		r.Cases, r.BadSuites, r.Outcome = p.Cases, p.BadSuites, p.Outcome
	}
	return r
}
