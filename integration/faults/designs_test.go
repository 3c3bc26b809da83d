//go:build integration && slow

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// design is a new topic whose subscription was acknowledged.
type design struct {
	name      string
	hasSchema bool // so was that
}

func (s *shop) design(ctx context.Context, rng *rand.Rand, c *lab.Cluster) {
	d := design{name: fmt.Sprintf("%s/new-%s-%x", mirrored, c.Name, rng.Uint64())}
	topic := "/admin/v2/persistent/" + d.name
	if c.Admin.Call(ctx, put, topic, nil, nil) != nil || c.Admin.Call(ctx, put, topic+"/subscription/billing", nil, nil) != nil {
		return
	}
	schema := map[string]any{"type": "AVRO", "schema": `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"}]}`, "properties": map[string]string{}}
	d.hasSchema = c.Admin.Call(ctx, post, "/admin/v2/schemas/"+d.name+"/schema", schema, nil) == nil
	s.note(func() { s.designs = append(s.designs, d) })
}

func (s *shop) judgeDesigns(c *lab.Cluster) {
	for _, d := range s.designs {
		expect.Answers(s.t, c, "persistent/"+d.name+"/subscriptions", "billing")
		if d.hasSchema {
			expect.Answers(s.t, c, "schemas/"+d.name+"/schema", "Order")
		}
	}
}
