package eval

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"amux/runtime/turn"
	"amux/skills/suite"
)

// split holds out half of the failing cases and half of the passing ones, and the odd one of each.
// A case that was skipped or ended in an error is in neither half. The order is that of the questions'
// hashes, so it owes nothing to how the suite is arranged. Cases that ask the same stay together.
func split(cases []suite.Case, results []turn.CaseResult) (training, held []int) {
	hashes := make([][sha256.Size]byte, len(cases))
	byStatus := map[turn.CaseStatus][]int{}
	for i, c := range cases {
		hashes[i] = sha256.Sum256([]byte(c.Question()))
		byStatus[results[i].Status] = append(byStatus[results[i].Status], i)
	}
	for _, group := range byStatus {
		slices.SortStableFunc(group, func(a, b int) int { return bytes.Compare(hashes[a][:], hashes[b][:]) })
	}
	isHeld := map[[sha256.Size]byte]bool{}
	for _, group := range [][]int{slices.Concat(byStatus[turn.CaseFailed], byStatus[turn.CaseFlaky]), byStatus[turn.CasePassed]} {
		lead := 0 // of the held-out half
		for _, i := range group {
			if _, asked := isHeld[hashes[i]]; !asked {
				isHeld[hashes[i]] = lead <= 0
			}
			if isHeld[hashes[i]] {
				held, lead = append(held, i), lead+1
			} else {
				training, lead = append(training, i), lead-1
			}
		}
	}
	return training, held
}
