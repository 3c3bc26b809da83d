package canary

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// The bounds of a canary's life.
const (
	MinLifetime = 10 * time.Second
	MaxLifetime = time.Hour
)

const expiryLayout = "20060102-150405"

var shape = regexp.MustCompile(`^` + Prefix + `(\d{8}-\d{6})-[0-9a-f]{8}$`)

// Name is a drill's tenant, and its group. It spells its own expiry, so any
// cluster can end a canary without asking another.
type Name string

// New returns a fresh name. Its expiry is rounded up to a second.
func New(expiry time.Time) Name {
	var id [4]byte
	rand.Read(id[:])
	return Name(Prefix + expiry.Add(time.Second-1).UTC().Format(expiryLayout) + "-" + hex.EncodeToString(id[:]))
}

// Expiry fails for a name that no drill gives.
func (n Name) Expiry() (time.Time, error) {
	if parts := shape.FindStringSubmatch(string(n)); parts != nil {
		if expiry, err := time.Parse(expiryLayout, parts[1]); err == nil {
			return expiry, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not the name of a drill's canary", string(n))
}

// Namespace returns the canary's one namespace.
func (n Name) Namespace() string { return string(n) + "/canary" }

// Mark returns the admin role by which a drill signs its tenant. A tenant has
// no other field for it.
func (n Name) Mark() string { return "made-by-" + string(n) }

// Made reports whether a tenant's document shows that a drill made it under this name.
func (n Name) Made(tenant []byte) bool {
	var fields struct {
		AdminRoles []string `json:"adminRoles"`
	}
	_, err := n.Expiry()
	return err == nil && json.Unmarshal(tenant, &fields) == nil && slices.Contains(fields.AdminRoles, n.Mark())
}
