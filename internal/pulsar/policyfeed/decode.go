package policyfeed

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/hamba/avro/v2"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

// globalMark starts the key of global policies. Pulsar 3.0 keeps both scopes under one key.
const globalMark = "__G__"

var errNoSchema = errors.New("the broker does not give the schema of its policies")

// event is one change. It has no topic if it is of none that is mirrored.
type event struct {
	scoped
	document []byte
	clusters []any // the topic's own replication clusters
}

// decoder reads events by the schema of the broker that wrote each.
type decoder struct {
	fetch   func(ctx context.Context, version int64) (admin.Schema, error)
	schemas sync.Map // by version
}

func (d *decoder) decode(ctx context.Context, key string, version, payload []byte) (event, error) {
	key, isGlobal := strings.CutPrefix(key, globalMark)
	if !strings.HasPrefix(key, "persistent://") {
		return event{}, nil
	}
	e := event{scoped: scoped{policy.WholeTopic(key[strings.LastIndex(key, "/")+1:]), scopeOf(isGlobal)}}
	if len(payload) == 0 {
		return e, nil
	}
	schema, err := d.schema(ctx, version)
	var value any
	if err == nil {
		err = avro.Unmarshal(schema, payload, &value)
	}
	if err != nil {
		return e, fmt.Errorf("the policies of %s: %w", key, err)
	}
	whole, _ := plain(schema, value).(map[string]any)
	change, _ := whole["topicPoliciesEvent"].(map[string]any)
	policies, _ := change["policies"].(map[string]any)
	e.scope = scopeOf(isGlobal || policies["isGlobal"] == true)
	if policies != nil && whole["actionType"] != "DELETE" {
		e.clusters, _ = policies["replicationClusters"].([]any)
		e.document, err = json.Marshal(admin.MirroredPolicies(policies))
	}
	return e, err
}

func scopeOf(isGlobal bool) string {
	if isGlobal {
		return policy.GlobalScope
	}
	return policy.LocalScope
}

func (d *decoder) schema(ctx context.Context, version []byte) (avro.Schema, error) {
	var number int64
	if len(version) == 8 {
		number = int64(binary.BigEndian.Uint64(version))
	}
	if known, ok := d.schemas.Load(number); ok {
		return known.(avro.Schema), nil
	}
	fetched, err := d.fetch(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoSchema, err)
	}
	// Releases give one name to different records, so each has a cache of its own.
	schema, err := avro.ParseWithCache(fetched.Data, "", &avro.SchemaCache{})
	if err == nil {
		d.schemas.Store(number, schema)
	}
	return schema, err
}

// plain takes the values of unions out of the maps that name their types.
func plain(schema avro.Schema, value any) any {
	entries, _ := value.(map[string]any)
	switch s := schema.(type) {
	case *avro.RefSchema:
		return plain(s.Schema(), value)
	case *avro.UnionSchema:
		for name, inner := range entries {
			if member, _ := s.Types().Get(name); member != nil {
				return plain(member, inner)
			}
		}
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			entries[field.Name()] = plain(field.Type(), entries[field.Name()])
		}
	case *avro.MapSchema:
		for name, entry := range entries {
			entries[name] = plain(s.Values(), entry)
		}
	}
	return value
}
