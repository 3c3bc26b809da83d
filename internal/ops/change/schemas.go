package change

import (
	"context"
	"errors"
	"fmt"

	"geosync/policy"
)

var errVersionStays = errors.New("brokers take back no version of a schema")

// AddsVersion reports whether after has a version of a topic's schema that before lacks.
func AddsVersion(key policy.Key, before, after []byte) bool {
	return key.Kind == policy.Schemas && len(policy.LackingVersions(key.Settings(before), key.Settings(after))) > 0
}

// noteRenumbering reports what the versions that come back have lost. A message names its schema by number, and no call can set that.
func (s *Step) noteRenumbering(ctx context.Context, m Maker) error {
	if !AddsVersion(s.key, s.before, s.after) {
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
