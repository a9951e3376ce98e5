package patch

import "slices"

// A Repair is a fault in the patch that had only one possible meaning, and was corrected. Each
// kind is listed once for a path.
type Repair struct {
	Path    string
	Message string
}

// A fix is a kind of Repair, in the words that the owner reads.
type fix string

const (
	fixCounts        fix = "a hunk's line counts were wrong, so its lines were counted"
	fixShort         fix = "the last hunk has fewer lines than it announces, so the patch may have been cut off; check that nothing is missing at its end"
	fixPlace         fix = "a hunk's line number was wrong or missing, so it went to the one place where it matches"
	fixInsertion     fix = "a hunk had no context, so it was placed by its line number alone"
	fixOrder         fix = "the hunks were out of order"
	fixSharedContext fix = "two hunks overlapped in their context"
	fixNamedTwice    fix = "the file was named again, so the later part was applied to the result of the earlier"
	fixHeader        fix = "the file's header was incomplete"
	fixNoGitLine     fix = `there was no "diff --git" line, so the rest of the header named the file`
	fixCreated       fix = "the file did not exist and the hunk starts from nothing, so it was created"
	fixProse         fix = "text or a code fence around the patch was left out"
	fixFinalLF       fix = "the patch did not end in a newline"
	fixEmptyLine     fix = "an empty line in a hunk was read as a blank line of the file"
	fixTrailingEmpty fix = "empty lines after a hunk were left out"
	fixWhitespace    fix = "context differed in trailing whitespace, and the file's own was kept"
	fixMarker        fix = `a "\ No newline at end of file" marker was missing or misplaced`
	fixCRLF          fix = "the file's lines end in CRLF, so the added lines do too"
	fixBOM           fix = "the file's byte order mark was not quoted, and was kept"
)

// fixes is a set, in the order found.
type fixes []fix

func (f *fixes) add(kinds ...fix) {
	for _, kind := range kinds {
		if !slices.Contains(*f, kind) {
			*f = append(*f, kind)
		}
	}
}

func (f *fixes) addIf(found bool, kind fix) {
	if found {
		f.add(kind)
	}
}
