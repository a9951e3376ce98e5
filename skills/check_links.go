package skills

import (
	"bytes"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var markdown = goldmark.DefaultParser()

// checkLinks warns of the relative links in body that reach nothing.
func (c *checker) checkLinks(skill *folder, file string, body []byte) {
	if linksOnlyToOwnFiles(skill, body) {
		return
	}
	seen := map[string]bool{}
	for _, link := range links(body) {
		relative, _ := CutSkillFolder(link)
		if inPlugin, ok := strings.CutPrefix(link, "${CLAUDE_PLUGIN_ROOT}/"); ok { // a plugin keeps its Skills where a Pack does
			relative = "../../" + inPlugin
		}
		target, err := url.Parse(relative)
		if err != nil || target.Scheme != "" || target.Path == "" || strings.HasPrefix(link, "/") {
			continue
		}
		name := path.Join(skill.dir, target.Path)
		if _, own := skill.sizes[name]; own || seen[name] {
			continue
		}
		seen[name] = true
		if _, err := fs.Stat(c.fsys, name); err != nil {
			c.warn(DeadLink, file, "the link to %.200q reaches nothing in the Pack; add the file, or correct the link", link)
		}
	}
}

// linksOnlyToOwnFiles reports whether all that could be a link in body plainly names a file
// of the Skill. That is the usual case, and knowing it saves parsing the Markdown.
func linksOnlyToOwnFiles(skill *folder, body []byte) bool {
	for _, after := range bytes.Split(body, []byte("]("))[1:] {
		link, _, _ := bytes.Cut(after, []byte(")"))
		if _, own := skill.sizes[skill.dir+"/"+string(link)]; !own || bytes.ContainsAny(link, `%&\(<#?${ `) {
			return false
		}
	}
	return !bytes.Contains(body, []byte("]:"))
}

// links returns the destinations of the links and images outside code.
func links(source []byte) []string {
	if !bytes.Contains(source, []byte("](")) && !bytes.Contains(source, []byte("]:")) || isTooComplex(source) {
		return nil
	}
	var found []string
	add := func(destination []byte) {
		found = append(found, string(util.ResolveEntityNames(util.UnescapePunctuations(destination))))
	}
	// The walk fails only if its function does.
	_ = ast.Walk(markdown.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := node.(*ast.Link); ok && entering {
			add(link.Destination)
		} else if image, ok := node.(*ast.Image); ok && entering {
			add(image.Destination)
		}
		return ast.WalkContinue, nil
	})
	return found
}

// isTooComplex reports whether the Markdown parser could take more than about a second on
// source. The parser may rescan a whole paragraph for each markup character in it.
func isTooComplex(source []byte) bool {
	const budget = 1 << 28
	var work, length, marks int64
	for line := range bytes.Lines(source) {
		if util.IsBlank(line) {
			work, length, marks = work+length*marks, 0, 0
		}
		length += int64(len(line))
		for _, b := range line {
			if util.IsPunct(b) {
				marks++
			}
		}
	}
	return work+length*marks > budget
}
