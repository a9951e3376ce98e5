package experts

import "io/fs"

// NewEntry returns the Entry for a file of a Pack that is not in the library. It is for the runtime's own use.
func NewEntry(pack fs.FS, path string, wanted bool) Entry {
	return Entry{Path: path, Wanted: wanted, from: pack}
}
