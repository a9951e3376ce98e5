// Package skills says what an expert is. A Pack is a tree of files that holds
// Profiles and the Skills they use. The Contract is the set of rules that a
// Pack must keep: [Load] applies it to any [io/fs.FS] and reports every breach
// at once, and [Pack.Revise] does the same at the cost of what changed.
//
// The package knows nothing of git or of agents.
package skills
