package drill

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func sample() *Report {
	return &Report{
		Format: Format, Version: Version, From: "east", To: "west", Route: []string{"east", "west"}, TwoWay: true, Canary: string(testName),
		Started: time.Date(2026, 12, 25, 11, 20, 5, 0, time.UTC), Seconds: 10, Geosync: "v1.0.0", Config: "0123456789ab", Warnings: []string{},
		RecoveryTimeSeconds: new(2.5), ConvergenceSeconds: new(0.04), RecoveryPoint: &RecoveryPoint{0.2, 2, 1, 1, []string{"acme/orders"}},
		RTO: &Objective{Seconds: 30}, RPO: &Objective{Seconds: 0.2},
		Steps: []Step{{Name: "isolate", Title: "Isolate", Outcome: Passed, StartSeconds: 2, Seconds: 1, Evidence: []string{"It was done."}}},
	}
}

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		edit     func(*Report)
		passed   bool
		failures []string
	}{
		"an objective that is just met": {func(*Report) {}, true, nil},
		"no objectives":                 {func(r *Report) { r.RTO, r.RPO = nil, nil }, true, nil},
		"too slow":                      {func(r *Report) { r.RTO.Seconds = 2.499 }, false, []string{"the recovery time of 2.5s misses --rto 2.499s"}},
		"an objective of no loss":       {func(r *Report) { r.RPO.Seconds = 0 }, false, []string{"the recovery point of 200ms misses --rpo 0s"}},
		"a step failed":                 {func(r *Report) { r.Steps[0].Outcome, r.Steps[0].Error = Failed, "no" }, false, []string{"isolate: no"}},
		"nothing was measured":          {func(r *Report) { r.RecoveryTimeSeconds = nil }, false, nil},
	} {
		r := sample()
		c.edit(r)
		r.Judge()
		if r.Passed != c.passed || !slices.Equal(r.Failures, c.failures) || r.RecoveryTimeSeconds == nil && r.RTO.Met {
			t.Errorf("%s: got %t, %q, %+v", name, r.Passed, r.Failures, r.RTO)
		}
	}
}

func saved(t *testing.T, r *Report, file string) string {
	t.Helper()
	r.Judge()
	if err := r.Save(file); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheJSONIsAsReleased(t *testing.T) {
	want, err := os.ReadFile("testdata/report-v1.json")
	if got := saved(t, sample(), filepath.Join(t.TempDir(), "report")); err != nil || got != string(want) {
		t.Errorf("%v; got:\n%s", err, got)
	}
}

func TestThePageStandsAloneAndKeepsTextAsText(t *testing.T) {
	r := sample()
	r.Steps[0].Name, r.Steps[0].Outcome, r.Steps[0].Error = stepFailOver, Failed, `<script>alert(1)</script>`
	page := saved(t, r, filepath.Join(t.TempDir(), "report.HTML"))
	for _, text := range []string{"<strong>Failed</strong>", "fail over: &lt;script&gt;", "left: 20.00%; width: 10.00%", "left: 20.00%; width: 25.00%", "11:20:07.000", "objective 30s: met"} {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
	if found := regexp.MustCompile(`<script|src=|href=|url\(|@import|ZgotmplZ`).FindString(page); found != "" {
		t.Errorf("the page has %q", found)
	}
}

func TestAReportReplacesOnlyAReport(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.json", "a.html"} {
		saved(t, sample(), filepath.Join(dir, name))
		saved(t, sample(), filepath.Join(dir, name))
	}
	other := filepath.Join(dir, "geosync.yaml")
	if err := os.WriteFile(other, []byte("include: [geosync-drill-*]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{other: "is not a drill's report", dir: "not a plain file", filepath.Join(dir, "no", "a.json"): "cannot write"} {
		for _, err := range []error{CheckFile(file), sample().Save(file)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", file, err, want)
			}
		}
	}
	if err := CheckFile(filepath.Join(dir, "new.json")); err != nil {
		t.Error(err)
	}
	if files, _ := os.ReadDir(dir); len(files) != 3 {
		t.Errorf("the directory has %v", files)
	}
}
