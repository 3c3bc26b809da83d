package main

import (
	"slices"
	"testing"
)

func TestStatistics(t *testing.T) {
	var descending []float64
	for i := 200; i > 0; i-- {
		descending = append(descending, float64(i))
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"p99 of 200":      {percentile(descending, 99), 198},
		"p99 of 3":        {percentile([]float64{2, 9, 1}, 99), 9},
		"p0":              {percentile(descending, 0), 1},
		"median of three": {median([]float64{9, 1, 2}), 2},
		"median of four":  {median([]float64{9, 1, 2, 4}), 3},
		"left unsorted":   {descending[0], 200},
	} {
		if c.got != c.want {
			t.Errorf("%s is %v, want %v", name, c.got, c.want)
		}
	}
}

func TestEachSideGoesFirstInTurn(t *testing.T) {
	if got := slices.Concat(turns(0, 3), turns(1, 3), turns(2, 3)); !slices.Equal(got, []int{0, 1, 2, 1, 2, 0, 2, 0, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestTable(t *testing.T) {
	got := table([]row{
		// The ratio of the medians would be 1, and a miss.
		{"Paired", "ms", []float64{1, 10, 30}, "peer", []float64{2, 20, 10}, atMost(0.75)},
		{"Rate", "a second", []float64{1002000.4}, "bare", []float64{501000}, atLeast(3)},
		{"At the limit", "s", []float64{0.03}, "bare", []float64{0.03}, atLeast(1)},
		{"Informs", "ms", []float64{45}, "peer", []float64{60}, goal{}},
		{measure: "Absolute", unit: "%", ours: []float64{0.2, 1, 1.5}, goal: under(1)},
		{measure: "None", unit: "records", ours: []float64{0}, goal: atMost(0)},
	})
	const want = `| Measure | geosync | Baseline | Ratio: median (min to max) | Goal | Result |
|---|---|---|---|---|---|
| Paired | 10.0 ms | peer: 10.0 ms | 0.50 (0.50 to 3.00) | at most 0.75 | met |
| Rate | 1,002,000 a second | bare: 501,000 a second | 2.00 | at least 3 | **missed** |
| At the limit | 0.0300 s | bare: 0.0300 s | 1.00 | at least 1 | met |
| Informs | 45.0 ms | peer: 60.0 ms | 0.75 | none |  |
| Absolute | 1.00 % (0.200 to 1.50) |  |  | under 1 % | **missed** |
| None | 0 records |  |  | at most 0 records | met |
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
