//go:build slow

package expect

import "geosync/integration/internal/lab"

// Slow turns on the steps of a shared federation that only `make test-all` has time for.
const Slow = true

// Flavour looks for races in the slow tests alone, since that takes time.
const Flavour = lab.Raced
