package expect

import (
	"context"
	"testing"

	"geosync/integration/internal/lab"
)

// WithScalableTopics has the test's clusters and Java clients run a release that has scalable topics.
func WithScalableTopics(t *testing.T) { t.Setenv("PULSAR_VERSION", "5.0.1") }

// StoreScalable leaves ten messages in each scalable topic. The Go client cannot reach one.
func StoreScalable(t testing.TB, c *lab.Cluster, topics ...string) {
	t.Helper()
	client, err := lab.ForTest(t).JavaClient(t.Context(), "../internal/expect/Scalable.java", func() []string {
		return append([]string{c.ServiceURL()}, topics...)
	})
	lab.Must(t, err)
	lab.Must(t, client.Start())
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	if status, err := client.Wait(ctx); status != 0 || err != nil {
		t.Fatalf("the producer ends with %d, %v:\n%s", status, err, client.Log())
	}
}
