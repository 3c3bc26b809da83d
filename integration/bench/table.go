package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// goal bounds the median of a row's ratios, or of its figures if it has no baseline.
type goal struct {
	relation string // empty in a row that only informs
	limit    float64
}

func atMost(limit float64) goal  { return goal{"at most", limit} }
func atLeast(limit float64) goal { return goal{"at least", limit} }
func under(limit float64) goal   { return goal{"under", limit} }

func (g goal) met(value float64) bool {
	switch g.relation {
	case "at most":
		return value <= g.limit
	case "at least":
		return value >= g.limit
	default:
		return value < g.limit
	}
}

// row is one measure, with a figure for each repeat.
type row struct {
	measure, unit string
	ours          []float64
	baseline      string
	theirs        []float64
	goal          goal
}

func (r row) cells() []string {
	judged, limitUnit := r.ours, " "+r.unit
	figure, baseline, ratio := spread(r.ours, " "+r.unit, number), "", ""
	if r.baseline != "" {
		judged, limitUnit = ratios(r.ours, r.theirs), ""
		figure = number(median(r.ours)) + " " + r.unit
		baseline = fmt.Sprintf("%s: %s %s", r.baseline, number(median(r.theirs)), r.unit)
		ratio = spread(judged, "", func(v float64) string { return fmt.Sprintf("%.2f", v) })
	}
	if r.goal.relation == "" {
		return []string{r.measure, figure, baseline, ratio, "none", ""}
	}
	verdict := "**missed**"
	if r.goal.met(median(judged)) {
		verdict = "met"
	}
	return []string{r.measure, figure, baseline, ratio, fmt.Sprintf("%s %g%s", r.goal.relation, r.goal.limit, limitUnit), verdict}
}

func spread(values []float64, unit string, format func(float64) string) string {
	text := format(median(values)) + unit
	if len(values) == 1 {
		return text
	}
	return fmt.Sprintf("%s (%s to %s)", text, format(slices.Min(values)), format(slices.Max(values)))
}

// number keeps three digits, or all before the point.
func number(v float64) string {
	if v == 0 || v >= 100 {
		return commas(int(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'f', 2-int(math.Floor(math.Log10(v))), 64)
}

func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}

// table is the rows in Markdown.
func table(rows []row) string {
	var text strings.Builder
	text.WriteString("| Measure | geosync | Baseline | Ratio: median (min to max) | Goal | Result |\n|---|---|---|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(r.cells(), " | "))
	}
	return text.String()
}
