package agent

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A Price is what a million tokens of one model cost, in any currency.
type Price struct {
	// Input is the price of a million tokens that the model reads.
	Input *float64 `yaml:"input"`
	// Cached is the price of those that come from the service's cache. The default is that of `input`.
	Cached *float64 `yaml:"cached,omitempty"`
	// Output is the price of a million tokens that it writes.
	Output *float64 `yaml:"output"`
}

// Cost returns what these tokens cost at a valid Price. input includes cached.
func (p Price) Cost(input, cached, output int) float64 {
	cached = min(cached, input)
	return (float64(input-cached)**p.Input + float64(cached)**cmp.Or(p.Cached, p.Input) + float64(output)**p.Output) / 1e6
}

func validatePrices(prices map[string]Price) error {
	valid := func(amount *float64) bool { return amount != nil && *amount >= 0 && !math.IsInf(*amount, 0) }
	for _, model := range slices.Sorted(maps.Keys(prices)) {
		if p := prices[model]; !valid(p.Input) || !valid(p.Output) || !valid(cmp.Or(p.Cached, p.Input)) {
			return fmt.Errorf("prices.%s needs input and output, and no price below zero; "+
				"write it as {input: 3, cached: 0.3, output: 15}", model)
		}
	}
	return nil
}
