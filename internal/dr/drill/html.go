package drill

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"
)

//go:embed report.html
var pageText string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"duration": Duration, "join": strings.Join}).Parse(pageText))

// view is a report with the arithmetic of its timeline.
type view struct{ *Report }

// writeHTML writes one page that needs no script and no other file.
func (r *Report) writeHTML(w io.Writer) error { return page.Execute(w, view{r}) }

// Share returns seconds as a percentage of the timeline.
func (v view) Share(seconds float64) string {
	return fmt.Sprintf("%.2f", 100*seconds/max(v.Seconds, 0.001))
}

// Clock returns the time of day, so many seconds into the drill.
func (v view) Clock(seconds float64) string {
	return v.Started.Add(time.Duration(math.Round(seconds*1000)) * time.Millisecond).UTC().Format("15:04:05.000")
}

// Ticks returns round marks for the axis, clear of its right edge.
func (v view) Ticks() (ticks []float64) {
	for _, step := range []float64{0.01, 0.05, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800} {
		if v.Seconds/step <= 7 {
			for i := 0.0; i*step < 0.93*v.Seconds; i++ {
				ticks = append(ticks, i*step)
			}
			break
		}
	}
	return ticks
}

type span struct {
	Name                  string
	StartSeconds, Seconds float64
}

// Spans places the measured times, each from the start of its step.
func (v view) Spans() (spans []span) {
	for _, step := range v.Steps {
		if step.Name == stepFailOver && v.RecoveryTimeSeconds != nil {
			spans = append(spans, span{"Recovery time", step.StartSeconds, *v.RecoveryTimeSeconds})
		}
		if step.Name == stepHeal && v.ConvergenceSeconds != nil {
			spans = append(spans, span{"Time to converge", step.StartSeconds, *v.ConvergenceSeconds})
		}
	}
	return spans
}
