// Package causal lets a caller wait until a cluster shows writes that were made
// on another: one write, named by its token, or all so far.
package causal

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// tokenPrefix names the format. Scripts keep tokens, so each stays readable.
const tokenPrefix = "gs1."

// MaxStamps is far more than a federation has clusters.
const MaxStamps = 256

// Token names a key as a write left it.
type Token struct {
	Origin string        `json:"origin"`
	Path   string        `json:"path"`
	Stamps []merge.Stamp `json:"stamps"`
}

// NewToken keeps each cluster's latest stamp of what the key had seen. States
// travel whole, so whoever has seen that one has seen the cluster's earlier ones.
func NewToken(origin, path string, seen []merge.Stamp) Token {
	token := Token{Origin: origin, Path: path}
	for _, stamp := range seen {
		if !slices.ContainsFunc(seen, func(later merge.Stamp) bool { return later.Cluster() == stamp.Cluster() && later.Time > stamp.Time }) {
			token.Stamps = append(token.Stamps, stamp)
		}
	}
	return token
}

// String returns one word that is safe in a shell and a URL, or "" for a write
// that left no record.
func (t Token) String() string {
	if len(t.Stamps) == 0 {
		return ""
	}
	data, _ := json.Marshal(t) // strings and numbers always encode
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken undoes String.
func ParseToken(text string) (t Token, err error) {
	encoded, ok := strings.CutPrefix(strings.TrimSpace(text), tokenPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || json.Unmarshal(data, &t) != nil || len(t.Stamps) == 0 || len(t.Stamps) > MaxStamps || t.Key().Kind == 0 {
		return Token{}, errors.New("the token is not one that a write returned; it starts with " + tokenPrefix + " and must be whole")
	}
	return t, nil
}

// Key returns the key that was written.
func (t Token) Key() policy.Key { return keyname.At(t.Path) }
