package consent

import "fmt"

// Conflicts says which commits, made after a preview, keep its confirmation from counting.
type Conflicts string

// The rules for conflicts. The zero value is LibraryConflicts.
const (
	LibraryConflicts Conflicts = "library" // every commit
	ExpertConflicts  Conflicts = "expert"  // only one that alters what the change reads or writes
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Conflicts) UnmarshalText(text []byte) error {
	*c = Conflicts(text)
	if *c != LibraryConflicts && *c != ExpertConflicts {
		return fmt.Errorf("%q is not a rule for conflicts; use %s or %s", text, LibraryConflicts, ExpertConflicts)
	}
	return nil
}
