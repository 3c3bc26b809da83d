//go:build !slow

package expect

import "geosync/integration/internal/lab"

// Slow is true under the tag slow.
const Slow = false

// Flavour is lab.Raced under the tag slow.
const Flavour = lab.Plain
