package frontmatter

import (
	"bytes"
	"slices"

	"amux/skills/internal/yamledit"
)

// Rename returns the file with name as the value of its name field. A file
// with no such field, or with one that spans lines of broken YAML, comes back
// as it is. The body is never touched.
func Rename(data []byte, name string) []byte {
	d, err := Parse(data)
	if err != nil || d.Text("name") == "" {
		return data
	}
	start, end := d.start, d.end
	if d.Recovered { // edit the field's first line alone
		lines := bytes.SplitAfter(data, []byte("\n"))[:d.Line("name")]
		end = len(slices.Concat(lines...))
		start = end - len(lines[len(lines)-1])
	}
	file, err := yamledit.Parse(data[start:end])
	if err != nil || file.Value("name") == nil {
		return data
	}
	file.Replace(file.Value("name"), name)
	edited, err := file.Bytes()
	if err != nil {
		return data
	}
	renamed := slices.Concat(data[:start], edited, data[end:])
	if after, err := Parse(renamed); err != nil || after.Text("name") != name || after.Text("description") != d.Text("description") {
		return data
	}
	return renamed
}
