package web

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"amux/bridge/visible"
	"amux/bridge/web/page"
	"amux/gitops/refusal"
	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/runtime/hub"
	"amux/skills"
	"amux/skills/bom"
)

// An editorView is one file of an expert or a Skill in a text area.
type editorView struct {
	Item  experts.Item
	Files page.List[fileLink]
	Path  string
	// Opened is the file that Typed began as, in base64. It comes back with the form, so that the runtime can tell
	// what the owner changed from what anyone else did meanwhile.
	Opened, Typed string
	// Problem says why there is no preview, and Theirs is the diff that clashes with what was typed.
	Problem, Theirs string
	// Waiting says that a preview waits, which the edit will continue or replace.
	Waiting bool
}

// findEditor leads from a name as people type it, which may be a new one, to its editor.
func (s *server) findEditor(r *request) error {
	item, err := s.Services.Catalog.ResolveItem(r.Context(), strings.TrimSpace(r.FormValue("name")), false)
	if err != nil {
		return err
	}
	return r.redirect("/edit/" + item.String())
}

func (s *server) editor(r *request) error {
	item, err := s.itemInPath(r)
	if err != nil {
		return err
	}
	if now, _ := s.conversation.now(); now.Busy() {
		return r.refuse(refusal.InvalidRequest, "The editor opens once the chat has its answer. Wait for that, or stop it there.",
			"对话仍在进行，结束后才能打开编辑器。请稍候，或到对话中将其停止。")
	}
	var files skills.Files
	wait := s.conversation.quietly(r.Context(), func(ctx context.Context, t *hub.Turn) error {
		return t.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) (err error) {
			files, err = owner.FilesToEdit(ctx, item)
			return err
		})
	})
	if err := wait(); err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(files))
	v := editorView{Item: item, Path: r.FormValue("file"), Waiting: s.conversation.hasPreview()}
	if v.Path == "" && len(paths) > 0 {
		main := path.Join(string(item.Unit()), "prompt.md")
		if item.Skill != "" {
			main = path.Join(string(item.Unit()), "SKILL.md")
		}
		v.Path = paths[max(0, slices.Index(paths, main))]
	}
	file, exists := files[v.Path]
	if !exists {
		return r.refuse(refusal.NotFound, "%s has no file %q.", "%s 没有文件 %q。", item, v.Path)
	} else if why := notShown(r, file.Data); why != "" {
		return refusal.New(refusal.InvalidRequest, "%s", why)
	}
	v.Files = fileLinks(r, item, paths, v.Path)
	v.Opened, v.Typed = base64.StdEncoding.EncodeToString(file.Data), inTextArea(string(file.Data))
	return r.show(r.Pick("Edit %s", "编辑 %s", item), "editor", v)
}

// previewEdit leads to the preview of what was typed. If there is none, the editor comes back with all of it.
func (s *server) previewEdit(r *request) error {
	item, err := s.itemInPath(r)
	if err != nil {
		return err
	}
	v := editorView{Item: item, Path: r.PostFormValue("file"), Opened: r.PostFormValue("opened"), Typed: r.PostFormValue("typed")}
	opened, err := base64.StdEncoding.DecodeString(v.Opened)
	if err != nil {
		return r.refuse(refusal.InvalidRequest, "The form is damaged. Open the editor again.", "表单已损坏，请重新打开编辑器。")
	}
	edit := approval.FileEdit{Path: v.Path, Opened: opened, Typed: []byte(fromTextArea(string(opened), v.Typed))}
	shown := message{Text: fmt.Sprint("/edit ", item, " ", v.Path), IsCommand: true}
	answered := <-s.conversation.do(r.Language, shown, func(ctx context.Context, owner *approval.Call) (err error) {
		edit, v.Theirs, err = owner.EditFile(ctx, item, edit)
		return err
	})
	if err = answered.failure(); err == nil {
		return r.redirect("/")
	}
	v.Problem, v.Opened, v.Typed = r.Explain(err), base64.StdEncoding.EncodeToString(edit.Opened), inTextArea(string(edit.Typed))
	r.showWithStatus(statusOf(err), r.Pick("Edit %s", "编辑 %s", item), "editor", v)
	return nil
}

// inTextArea returns a file as the owner edits it: with plain newlines, and with what they could not see spelled out.
func inTextArea(file string) string {
	return (&visible.Escaper{KeepJoiners: true}).End(bom.Trim(file))
}

// fromTextArea returns the file that typed stands for. A line that was left alone keeps its bytes. Any other
// ends as the file's first line does, and gets back the characters that were spelled out.
func fromTextArea(opened, typed string) string {
	const crlf = "\r\n"
	text, ending := bom.Trim(opened), "\n"
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		ending = crlf
	}
	unchanged, codes := map[string][]string{}, []string{"\n", ending}
	for line := range strings.Lines(text) {
		shown := (&visible.Escaper{KeepJoiners: true}).End(line)
		unchanged[shown] = append(unchanged[shown], line)
	}
	for _, r := range slices.Compact(slices.Sorted(slices.Values([]rune(text)))) {
		if code := visible.Text(string(r)); code != string(r) {
			codes = append(codes, code, string(r))
		}
	}
	if typed = strings.ReplaceAll(typed, crlf, "\n"); typed != "" && strings.HasSuffix(cmp.Or(text, "\n"), "\n") {
		typed = strings.TrimSuffix(typed, "\n") + "\n"
	}
	var file strings.Builder
	file.WriteString(strings.TrimSuffix(opened, text))
	restore := strings.NewReplacer(codes...)
	for line := range strings.Lines(typed) {
		if same := unchanged[line]; len(same) > 0 {
			file.WriteString(same[0])
			unchanged[line] = same[1:]
		} else {
			file.WriteString(restore.Replace(line))
		}
	}
	return file.String()
}
