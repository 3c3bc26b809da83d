//go:build slow

package expect

// Slow turns on the steps of a shared federation that only `make test-all` has time for.
const Slow = true
