package failover

import (
	"context"
	"errors"

	"geosync/internal/ops/change"
	"geosync/policy"
)

// Admit lets a cluster serve under one tenant or namespace, as a failover does.
func Admit(ctx context.Context, maker change.Maker, key policy.Key, cluster string) error {
	return Edit(ctx, maker, key, admission(cluster, false))
}

// Edit changes a key through the log, and takes nil from an edit for no change.
func Edit(ctx context.Context, maker change.Maker, key policy.Key, edit func(policy.Key, []byte) []byte) error {
	return rewrite(ctx, maker, key, func(before []byte) ([]byte, error) {
		if before == nil {
			return nil, errors.New("it was deleted meanwhile")
		}
		if after := edit(key, before); after != nil {
			return after, nil
		}
		return before, nil
	})
}
