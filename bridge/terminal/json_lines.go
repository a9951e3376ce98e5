package terminal

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"amux/bridge"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// maxChatName is the most bytes in the name of a chat.
const maxChatName = 256

// maxLineWithFiles is above what a message's files and pictures may take in base64, so that a turn
// with one that is too large goes on without it.
const maxLineWithFiles = 320 << 20

// An inputLine is one line of JSON input.
type inputLine struct {
	text, from, chat string
	images           [][]byte
	files            []turn.File
}

var roles = map[string]turn.Role{"owner": turn.Owner, "member": turn.Member, "bot": turn.Bot}

// parseInputLine reads keys itself, because json.Unmarshal would let a null, a
// repeated or a misspelt "from" speak as the owner. With an error, the
// result still names the chat to report it in.
func parseInputLine(line string) (inputLine, error) {
	r := inputLine{from: "owner", chat: mainChat}
	if len(line) > maxLine && !strings.Contains(line, `"images"`) && !strings.Contains(line, `"files"`) {
		return r, errLongLine
	}
	if !gjson.Valid(line) || !strings.HasPrefix(strings.TrimSpace(line), "{") {
		return r, invalid(`the line is not a JSON object; send one such as {"text": "hello"}`)
	}
	var first error
	if !utf8.ValidString(line) {
		first = invalid("the line is not UTF-8; convert it and send it again")
	}
	seen := map[string]bool{}
	for name, value := range gjson.Parse(line).ForEach { // unlike encoding/json, it makes no copy of a file
		key := name.Str
		if seen[key] {
			first = cmp.Or(first, invalid("the key %.40q is given twice; give it once", key))
			continue
		}
		seen[key] = true
		first = cmp.Or(first, r.set(key, value))
	}
	if len(r.text) > maxLine {
		first = cmp.Or[error](first, errLongLine)
	} else if strings.TrimSpace(r.text) == "" && len(r.images)+len(r.files) == 0 {
		first = cmp.Or(first, invalid(`"text" is missing or blank; put the message in it`))
	}
	return r, first
}

func (r *inputLine) set(key string, value gjson.Result) error {
	var s string
	isString := value.Type == gjson.String && json.Unmarshal([]byte(value.Raw), &s) == nil
	switch key {
	case "files":
		return r.setFiles(value)
	case "images":
		// media_type is not needed, as a picture's type is read from its bytes.
		var images []struct{ Data []byte }
		if json.Unmarshal([]byte(value.Raw), &images) != nil {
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
			return invalid(`"from" is %.40s; it must be "owner", "member" or "bot"`, value.Raw)
		}
		r.from = s
	case "chat":
		if s == "" || len(s) > maxChatName {
			return invalid(`"chat" must be a string of 1 to %d bytes`, maxChatName)
		}
		r.chat = s
	default:
		return invalid(`unknown key %.40q; the keys are "text", "from", "chat", "images" and "files"`, key)
	}
	return nil
}

// setFiles checks each file, and leaves it in the line until its turn reads it.
func (r *inputLine) setFiles(list gjson.Result) error {
	malformed := invalid(`"files" must be a list such as [{"name": "stock.csv", "data": "BASE64"}]`)
	if !list.IsArray() && list.Type != gjson.Null {
		return malformed
	}
	for _, item := range list.Array() {
		name, data := item.Get("name"), item.Get("data")
		if name.Type != gjson.String || data.Type != gjson.String {
			return malformed
		}
		decoded := func() io.Reader { return base64.NewDecoder(base64.StdEncoding, strings.NewReader(data.Str)) }
		size, err := io.Copy(io.Discard, decoded())
		if err != nil {
			return invalid(`the "data" of the file %.80q is not base64; encode it with the standard alphabet and padding`, name.Str)
		}
		open := func(context.Context) (io.ReadCloser, error) { return io.NopCloser(decoded()), nil }
		r.files = append(r.files, turn.File{Name: strings.Clone(name.Str), Size: size, Open: open})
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
	Chat        string              `json:"chat"`
	Type        bridge.EventType    `json:"type"`
	Text        string              `json:"text"`
	Code        refusal.Code        `json:"code,omitempty"`
	Revision    gitops.Revision     `json:"revision,omitempty"`
	Verdict     turn.Verdict        `json:"verdict,omitempty"`
	Cases       []turn.CaseResult   `json:"cases,omitzero"`
	Outcome     turn.ImproveOutcome `json:"outcome,omitempty"`
	BadSuites   []string            `json:"bad_suites,omitempty"`
	NeverPassed *int                `json:"never_passed,omitempty"`
	*previewRecord
	*fileRecord
}

type fileRecord struct {
	Name string `json:"name"`
	Data string `json:"data"` // in base64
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
	case turn.SentFile:
		r.Type, r.fileRecord = "file", &fileRecord{p.Name, base64.StdEncoding.EncodeToString(p.Data)}
	case turn.Published:
		r.Revision = p.Revision
	case turn.Report:
		r.Verdict = p.Verdict
	case turn.TestReport:
		r.Cases, r.BadSuites, r.NeverPassed = p.Cases, p.BadSuites, &p.NeverPassed
	case turn.Improvement:
		r.Cases, r.BadSuites, r.Outcome = p.Cases, p.BadSuites, p.Outcome
	}
	return r
}
