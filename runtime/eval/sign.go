package eval

import "math/big"

// Significance is the most chance of a false claim that amux accepts.
const Significance = 0.05

// SignTest returns the exact chance of at least this many wins, in wins+losses tosses of a fair coin.
func SignTest(wins, losses int) float64 {
	n := int64(wins + losses)
	ways, term := new(big.Int), big.NewInt(1)
	for k := range int64(losses + 1) {
		ways.Add(ways, term) // term is n choose k
		term.Mul(term, big.NewInt(n-k)).Quo(term, big.NewInt(k+1))
	}
	chance, _ := new(big.Rat).SetFrac(ways, new(big.Int).Lsh(big.NewInt(1), uint(n))).Float64()
	return chance
}

// significant reports whether either version leads by more than chance explains. Each direction gets half of Significance.
func significant(wins, losses int) bool {
	return SignTest(max(wins, losses), min(wins, losses)) <= Significance/2
}
