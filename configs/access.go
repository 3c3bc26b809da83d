package configs

import (
	"slices"

	"gopkg.in/yaml.v3"

	"geosync/internal/display"
	"geosync/internal/secret"
)

// Role is what a caller of the sidecars' API may do.
type Role string

// The roles. An operator may do all that a reader may.
const (
	Reader   Role = "reader"
	Operator Role = "operator"
)

// Caller is someone whom the sidecars' API knows, by a token, a certificate or either.
type Caller struct {
	Name  string        `json:"name"`
	Role  Role          `json:"role"`
	Token secret.Source `json:"token,omitzero"`
	// Certificate is the common name, or an alternative name, of a client certificate.
	Certificate string `json:"certificate,omitempty"`
}

var callerKeys = []key{
	{name: "name", example: "alice", required: true},
	{name: "role", example: "reader", required: true},
	{name: "token", example: "{file: alice.token}"},
	{name: "certificate", example: "alice@example.com"},
}

func (l *loader) access(f field, clusters []Cluster) (callers []Caller) {
	switch {
	case f.value != nil && f.value.Kind != yaml.SequenceNode:
		l.report(f.line, "access is not a list", f.usage())
		return nil
	case f.isEmptyList():
		l.report(f.line, "access is an empty list", "name a caller, or leave the key out to admit only those on a sidecar's own host")
	}
	// A cluster that was misread may have an authority all the same.
	verifiable := len(l.problems) > 0 ||
		slices.ContainsFunc(clusters, func(c Cluster) bool { return c.Security.API != nil && c.Security.API.CAFile != "" })
	for _, item := range f.items() {
		before := len(l.problems)
		c := l.caller(item)
		if len(l.problems) > before || l.full() {
			continue
		}
		if !c.Token.IsSet() && c.Certificate == "" {
			l.report(item.line, "caller "+display.Quote(c.Name)+" has no token and no certificate",
				"add one, like `token: {file: alice.token}`")
		}
		if c.Certificate != "" && !verifiable {
			l.report(item.line, "no sidecar could verify the certificate of caller "+display.Quote(c.Name),
				"give the clusters an https:// api, and security.api.tls.caFile")
		}
		for _, other := range callers {
			switch {
			case other.Name == c.Name:
				l.report(item.line, "caller "+display.Quote(c.Name)+" is listed twice", "give each its own name")
			case c.Certificate != "" && other.Certificate == c.Certificate,
				c.Token.IsSet() && other.Token.File == c.Token.File && other.Token.Env == c.Token.Env:
				l.report(item.line, "caller "+display.Quote(c.Name)+" has the credential of "+display.Quote(other.Name),
					"give each its own")
			}
		}
		callers = append(callers, c)
	}
	return callers
}

func (l *loader) caller(item field) (c Caller) {
	fields := l.part(item, "the caller", callerKeys)
	c.Name, _ = scalar(l, fields["name"], parseText)
	role, _ := scalar(l, fields["role"], oneOf("a role", string(Reader), string(Operator)))
	c.Role = Role(role)
	c.Token = l.secret(fields["token"], "access."+c.Name+".token")
	c.Certificate, _ = scalar(l, fields["certificate"], parseText)
	return c
}
