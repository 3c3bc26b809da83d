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

// Edit changes a key through the log, and takes nil from a change for none.
func Edit(ctx context.Context, maker change.Maker, key policy.Key, change func(policy.Key, []byte) []byte) error {
	return rewrite(ctx, maker, key, func(before []byte) ([]byte, error) {
		if before == nil {
			return nil, errors.New("it was deleted meanwhile")
		}
		if after := change(key, before); after != nil {
			return after, nil
		}
		return before, nil
	})
}
