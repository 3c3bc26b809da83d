//go:build !slow

package expect

// Slow is true under the tag slow.
const Slow = false
