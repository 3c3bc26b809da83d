package failover

import (
	"context"
	"errors"

	"geosync/internal/ops/change"
	"geosync/policy"
)

// Admit lets a cluster serve under one tenant or namespace, as a failover does.
func Admit(ctx context.Context, maker change.Maker, key policy.Key, cluster string) error {
	return rewrite(ctx, maker, key, func(before []byte) ([]byte, error) {
		if before == nil {
			return nil, errors.New("it was deleted meanwhile")
		}
		if after := admit(key, before, cluster); after != nil {
			return after, nil
		}
		return before, nil
	})
}
