// Package canary names the tenants and failover groups that exist only for a drill.
package canary

import "strings"

// Prefix starts the name of each.
const Prefix = "geosync-drill-"

// Is reports whether a tenant or a group belongs to a drill.
func Is(name string) bool { return strings.HasPrefix(name, Prefix) }
