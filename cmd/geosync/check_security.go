package main

import (
	"geosync/configs"
	"geosync/internal/secret"
)

// checkedSecurity says where secrets are kept, and never what they are.
type checkedSecurity struct {
	Pulsar  checkedEnd `json:"pulsar,omitzero"`
	Store   checkedEnd `json:"store,omitzero"`
	Gateway checkedEnd `json:"gateway,omitzero"`
	API     checkedEnd `json:"api,omitzero"`
}

type checkedEnd struct {
	TLS    *checkedTLS   `json:"tls,omitempty"`
	Token  checkedSecret `json:"token,omitzero"`
	OAuth2 checkedOAuth2 `json:"oauth2,omitzero"`
	Digest checkedSecret `json:"digest,omitzero"`
}

type checkedTLS struct {
	Key      string `json:"-"`
	CAFile   string `json:"caFile,omitempty"`
	CertFile string `json:"certFile,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`
}

type checkedSecret struct {
	Key  string `json:"-"`
	File string `json:"file,omitempty"`
	Env  string `json:"env,omitempty"`
}

type checkedOAuth2 struct {
	IssuerURL    string        `json:"issuerUrl"`
	Audience     string        `json:"audience,omitempty"`
	Scope        string        `json:"scope,omitempty"`
	ClientID     string        `json:"clientId"`
	ClientSecret checkedSecret `json:"clientSecret"`
}

type checkedCaller struct {
	Name        string        `json:"name"`
	Role        configs.Role  `json:"role"`
	Token       checkedSecret `json:"token,omitzero"`
	Certificate string        `json:"certificate,omitempty"`
}

func checkSecurity(s configs.Security) checkedSecurity {
	end := func(t *secret.TLS) checkedEnd { return checkedEnd{TLS: (*checkedTLS)(t)} }
	shown := checkedSecurity{end(s.Pulsar.TLS), end(s.Store.TLS), end(s.Gateway), end(s.API)}
	shown.Pulsar.Token, shown.Store.Digest = checkedSecret(s.Pulsar.Token), checkedSecret(s.Store.Digest)
	if o := s.Pulsar.OAuth2; o != nil {
		shown.Pulsar.OAuth2 = checkedOAuth2{o.IssuerURL, o.Audience, o.Scope, o.ClientID, checkedSecret(o.ClientSecret)}
	}
	return shown
}
