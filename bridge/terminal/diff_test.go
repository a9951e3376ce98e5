package terminal

import (
	"regexp"
	"strings"
	"testing"
)

var (
	reverseVideo = strings.NewReplacer("\x1b[7m", "«", "\x1b[27m", "»")
	anyColour    = regexp.MustCompile("\x1b\\[[0-9]+m")
)

func TestChangedWordsAreInReverseVideo(t *testing.T) {
	const want = "@@ -1 +1 @@\n-Report «every» problem that you find.\n+Report «each» problem that you find.\n"
	diff := strings.NewReplacer("«", "", "»", "").Replace(want)
	equal(t, anyColour.ReplaceAllString(reverseVideo.Replace(style{coloured: true}.diff(diff)), ""), want)
	equal(t, style{}.diff(diff), diff)
}
