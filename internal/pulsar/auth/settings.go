package auth

import "geosync/internal/secret"

// Settings are for the log and the admin API. Their URLs say whether TLS is
// on; with no TLS here, it uses the system's authorities.
type Settings struct {
	TLS *secret.TLS `json:"tls,omitempty"`
	// At most one of Token and OAuth2 is set.
	Token  secret.Source  `json:"token,omitzero"`
	OAuth2 *secret.OAuth2 `json:"oauth2,omitempty"`
}
