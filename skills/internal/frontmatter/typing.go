package frontmatter

import "regexp"

var (
	// Web pages and word processors put a no-break space after a colon, and input methods a full-width one.
	oddSpace = regexp.MustCompile(`(?m)^([a-z][\w-]*):[^\P{Zs} ]\p{Zs}*`)
	// Only the two keys that every file has: in Chinese text, any line may begin with a word and this colon.
	wideColon = regexp.MustCompile(`(?m)^(name|description)：\p{Zs}*`)
)

// plainSeparators returns block with ": " after each key, where it has something that only looks like that.
func plainSeparators(block string) string {
	return wideColon.ReplaceAllString(oddSpace.ReplaceAllString(block, "$1: "), "$1: ")
}
