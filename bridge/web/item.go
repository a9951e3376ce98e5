package web

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"amux/bridge/web/page"
	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/bom"
)

// An itemView is the heading of each page about an expert or a Skill.
type itemView struct {
	Item        experts.Item
	Tab         string
	Description string
	Labels      skills.Labels
	// Gone says that only its history is left. Exists says that it is an expert, and is not gone.
	Gone, Exists, Builtin bool
	// Users are the experts that use a Skill.
	Users *page.List[skills.Ref]
}

func (s *server) itemInPath(r *request) (experts.Item, error) {
	return s.Services.Catalog.ResolveItem(r.Context(), r.PathValue("space")+"/"+r.PathValue("name"), false)
}

// item describes the expert or the Skill that a request's path names.
func (s *server) item(r *request, tab string) (v itemView, err error) {
	catalog := s.Services.Catalog
	if v.Item, err = s.itemInPath(r); err != nil {
		return v, err
	}
	if v.Tab, v.Builtin = tab, v.Item.Expert.Namespace == skills.Builtin; v.Item.Skill != "" {
		skill, err := catalog.Skill(r.Context(), r.owner, v.Item.Skill)
		v.Description, v.Users = skill.Description, new(page.Of(skill.Experts, r.URL, "users"))
		return v.orGone(err)
	}
	expert, err := experts.Visible(r.Context(), catalog.Library, r.owner, v.Item.Expert)
	if err == nil {
		v.Description, v.Labels, v.Exists = expert.Profile.Description, expert.Labels, true
	}
	return v.orGone(err)
}

// orGone drops the refusal of what is no longer in the library, since that still has a history.
func (v itemView) orGone(err error) (itemView, error) {
	if v.Gone = refusal.Is(err, refusal.NotFound) && !v.Builtin; v.Gone {
		return v, nil
	}
	return v, err
}

// A filesView is one file of an expert or a Skill, beside the names of the others.
type filesView struct {
	itemView

	// At names an earlier revision, or is empty for the latest.
	At       string
	Revision gitops.Revision
	Files    page.List[fileLink]

	Path, Text           string
	FrontMatter, Body    string
	IsMarkdown, AsSource bool
	// NotShown says why there is no Text.
	NotShown string
	Editor   string
}

// A fileLink is a file's path, and its name within the folder of its expert or Skill.
type fileLink struct{ Path, Name string }

// fileLinks returns a page of an item's files: the one that was asked for, or else the one with the open file.
func fileLinks(r *request, item experts.Item, paths []string, open string) page.List[fileLink] {
	var links []fileLink
	for _, path := range paths {
		links = append(links, fileLink{path, strings.TrimPrefix(path, string(item.Unit())+"/")})
	}
	return page.Holding(slices.Index(paths, open), links, r.URL, "page")
}

// maxShown is the most bytes of a file that a page shows or edits.
const maxShown = 1 << 20

func (s *server) files(r *request) error {
	item, err := s.item(r, "files")
	if err != nil {
		return err
	}
	v := filesView{itemView: item, At: r.FormValue("at"), AsSource: r.FormValue("view") == "source"}
	if v.Gone && v.At == "" {
		return r.redirect("/library/" + item.Item.String() + "/history")
	}
	source, err := s.Services.Catalog.Show(r.Context(), r.owner, item.Item, v.At, "")
	if err != nil {
		return err
	}
	var paths []string
	for _, file := range source.Files {
		paths = append(paths, file.Path)
	}
	if len(paths) > 1 && path.Base(paths[0]) == "profile.yaml" && source.Files[1].Wanted { // so that an expert opens on its instructions
		paths[0], paths[1] = paths[1], paths[0]
	}
	if len(paths) > 0 {
		v.Path = cmp.Or(r.FormValue("file"), paths[0])
	}
	at := slices.IndexFunc(source.Files, func(file experts.Entry) bool { return file.Path == v.Path })
	if at < 0 {
		return r.refuse(refusal.NotFound, "%s has no file %q.", "%s 没有文件 %q。", item.Item, v.Path)
	}
	data, err := source.Read(source.Files[at])
	if err != nil {
		return err
	}
	v.Revision, v.Files = source.Revision, fileLinks(r, item.Item, paths, v.Path)
	if v.NotShown = notShown(r, data); v.NotShown == "" {
		v.Text, v.IsMarkdown = bom.Trim(string(data)), strings.EqualFold(path.Ext(v.Path), ".md")
		v.FrontMatter, v.Body = cutFrontMatter(v.Text)
		if v.At == "" && !v.Builtin {
			v.Editor = page.Link("/edit/"+item.Item.String(), "file", v.Path)
		}
	}
	return r.show(item.Item.String(), "files", v)
}

// notShown says why a page can neither show nor edit a file, or is empty.
func notShown(r *request, data []byte) string {
	if !skills.IsText(data) {
		return r.Pick("This file is not text. It has %d bytes, and amux export writes it out.",
			"这不是文本文件，共 %d 字节，可用 amux export 导出。", len(data))
	} else if len(data) > maxShown {
		return r.Pick("This file is over 1 MiB, which is too long for a page. amux show prints it, and /edit in a terminal opens it.",
			"此文件超过 1 MiB，无法在页面中显示。可用 amux show 查看，或在终端里用 /edit 编辑。")
	}
	return ""
}

// cutFrontMatter sets apart the YAML at the top of a text, which Markdown would take for a rule and a heading.
func cutFrontMatter(text string) (frontMatter, body string) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if rest, begins := strings.CutPrefix(text, "---\n"); begins {
		if frontMatter, body, ends := strings.Cut(rest, "\n---\n"); ends {
			return frontMatter, body
		}
	}
	return "", text
}

func (s *server) history(r *request) error {
	item, err := s.item(r, "history")
	if err != nil {
		return err
	}
	history, err := s.Services.Catalog.History(r.Context(), r.owner, item.Item)
	if err != nil {
		return err
	}
	return r.show(r.Pick("History of %s", "%s 的历史版本", item.Item), "history", struct {
		itemView
		Versions page.List[experts.Version]
	}{item, page.Of(history.Versions, r.URL, "page")})
}

func (s *server) revision(r *request) error {
	item, err := s.item(r, "history")
	if err != nil {
		return err
	}
	history, err := s.Services.Catalog.History(r.Context(), r.owner, item.Item)
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(r.PathValue("number"))
	if err != nil || number < 1 || number > history.Total {
		return r.refuse(refusal.NotFound, "The revisions of %s are numbered from 1 to %d.", "%s 的版本编号为 1 到 %d。", item.Item, history.Total)
	}
	version := history.Versions[history.Total-number]
	difference, err := s.Services.Catalog.Diff(r.Context(), r.owner, item.Item, string(version.Revision), "")
	if err != nil {
		return err
	}
	chosen := r.layout(r.URL.RequestURI())
	return r.show(version.Subject, "revision", struct {
		itemView
		layout
		Version    experts.Version
		Diff       page.Diff
		MayRestore bool
	}{item, chosen, version, page.NewDiff(difference.Diff, chosen.SideBySide), history.MayRestore && (number < history.Total || !item.Exists)})
}
