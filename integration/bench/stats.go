package main

import (
	"math"
	"slices"
)

// percentile returns the sample of the nearest rank, so it never invents a value.
func percentile(samples []float64, percent float64) float64 {
	rank := int(math.Ceil(percent * float64(len(samples)) / 100))
	return slices.Sorted(slices.Values(samples))[max(rank, 1)-1]
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// ratios divides repeat by repeat, so that a slow spell of the machine cancels out.
func ratios(ours, theirs []float64) []float64 {
	all := make([]float64, len(ours))
	for i := range ours {
		all[i] = ours[i] / theirs[i]
	}
	return all
}

// turns is the order of the sides in one repeat. Each goes first as often as any other.
func turns(repeat, sides int) []int {
	order := make([]int, sides)
	for i := range order {
		order[i] = (repeat + i) % sides
	}
	return order
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
