package change

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"geosync/policy"
)

var errVersionStays = errors.New("brokers take back no version of a schema, and change none")

// OnlyAddsVersions reports whether a write of a topic's schemas leaves each version that is there as it is.
func OnlyAddsVersions(key policy.Key, before, after []byte) bool {
	if key.Kind != policy.Schemas || after == nil {
		return false
	}
	next := key.Settings(after)
	return maps.Equal(next.With(key.Settings(before)), next)
}

// noteRenumbering reports what the versions that come back have lost. A message names its schema by number, and no call can set that.
func (s *Step) noteRenumbering(ctx context.Context, m Maker) error {
	if !OnlyAddsVersions(s.key, s.before, s.after) {
		return nil
	}
	used, err := m.CopyInUse(ctx, s.key)
	if err != nil {
		return fmt.Errorf("the broker cannot say whether its topic has messages: %w", err)
	}
	if used {
		s.shortfalls = skip(s.key, "its versions come back under other numbers, so consumers may not decode the messages from before their delete")
	}
	return nil
}
