package configs

import (
	"regexp"
	"slices"
	"strings"

	"geosync/internal/display"
	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
	"geosync/internal/store/dial"
)

// Security is how a cluster's parts are reached and served. Loading it reads no secret.
type Security struct {
	Pulsar  auth.Settings
	Store   dial.Security // also for the ledgers' store
	Gateway *secret.TLS
	API     *secret.TLS // set if, and only if, the APIs are https://
}

var (
	securityKeys = []key{
		{name: "pulsar", example: "{token: {file: pulsar.token}}"},
		{name: "store", example: "{digest: {file: zookeeper.digest}}"},
		{name: "gateway", example: "{tls: {certFile: cert.pem, keyFile: key.pem}}"},
		{name: "api", example: "{tls: {certFile: cert.pem, keyFile: key.pem}}"},
	}
	pulsarSecurityKeys = []key{
		{name: "tls", example: "{caFile: ca.pem}"},
		{name: "token", example: "{file: pulsar.token}"},
		{name: "oauth2", example: "{issuerUrl: https://login.example, clientId: geosync, clientSecret: {file: client.secret}}"},
	}
	storeSecurityKeys = []key{
		{name: "tls", example: "{caFile: ca.pem}"},
		{name: "digest", example: "{file: zookeeper.digest}"},
		{name: "token", example: "{file: oxia.token}"},
	}
	serverSecurityKeys = []key{{name: "tls", example: "{certFile: cert.pem, keyFile: key.pem}", required: true}}
	clientTLSKeys      = []key{
		{name: "caFile", example: "ca.pem"},
		{name: "certFile", example: "cert.pem"},
		{name: "keyFile", example: "key.pem"},
	}
	serverTLSKeys = []key{
		{name: "caFile", example: "ca.pem"},
		{name: "certFile", example: "cert.pem", required: true},
		{name: "keyFile", example: "key.pem", required: true},
	}
	oauth2Keys = []key{
		{name: "issuerUrl", example: "https://login.example", required: true},
		{name: "audience", example: "urn:pulsar:east"},
		{name: "scope", example: "pulsar"},
		{name: "clientId", example: "geosync", required: true},
		{name: "clientSecret", example: "{file: client.secret}"},
		{name: "tls", example: "{certFile: client.pem, keyFile: client.key}"},
		{name: "wellKnownMetadataPath", example: "/.well-known/oauth-authorization-server"},
	}
	secretKeys = []key{
		{name: "file", example: "/etc/geosync/secret"},
		{name: "env", example: "NAME"},
	}

	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// security takes the cluster's own fields, and what has been made of them.
func (l *loader) security(own map[string]field, c Cluster) (s Security) {
	path := "clusters." + c.Name + ".security"
	before := len(l.problems)
	parts := l.part(own["security"], path, securityKeys)

	pulsar := l.part(parts["pulsar"], path+".pulsar", pulsarSecurityKeys)
	s.Pulsar.TLS = l.tls(pulsar["tls"], path+".pulsar.tls", clientTLSKeys)
	s.Pulsar.Token = l.secret(pulsar["token"], path+".pulsar.token")
	s.Pulsar.OAuth2 = l.oauth2(pulsar["oauth2"], path+".pulsar.oauth2")

	store := l.part(parts["store"], path+".store", storeSecurityKeys)
	s.Store.TLS = l.tls(store["tls"], path+".store.tls", clientTLSKeys)
	s.Store.Digest = l.secret(store["digest"], path+".store.digest")
	s.Store.Token = l.secret(store["token"], path+".store.token")

	s.Gateway = l.tls(l.part(parts["gateway"], path+".gateway", serverSecurityKeys)["tls"], path+".gateway.tls", serverTLSKeys)
	s.API = l.tls(l.part(parts["api"], path+".api", serverSecurityKeys)["tls"], path+".api.tls", serverTLSKeys)
	if len(l.problems) > before {
		return s // what was misread would contradict the rest
	}
	if s.Pulsar.Token.IsSet() && s.Pulsar.OAuth2 != nil {
		l.report(pulsar["oauth2"].line, path+".pulsar has both token and oauth2", "keep the one that the brokers expect")
	}
	if s.Pulsar.TLS != nil && !slices.ContainsFunc([]string{c.Pulsar, c.Admin, c.External.Pulsar, c.External.Admin}, HasTLS) {
		l.report(pulsar["tls"].line, path+".pulsar.tls would not be used, since pulsar and admin are plain URLs",
			"use the brokers' pulsar+ssl:// and https:// URLs")
	}
	if s.Gateway != nil && own["gateway"].value == nil {
		l.report(parts["gateway"].line, path+".gateway would not be used, since the cluster has no gateway",
			"add a gateway, or leave it out")
	}
	l.checkStoreSecurity(store, path, c, s)
	for _, api := range c.APIs {
		if secure := HasTLS(api); secure && s.API == nil {
			l.report(own["api"].line, "api "+display.Quote(api)+" needs a certificate to serve TLS",
				"add `security: {api: {tls: {certFile: cert.pem, keyFile: key.pem}}}` to the cluster")
		} else if !secure && s.API != nil {
			l.report(own["api"].line, "api "+display.Quote(api)+" is plain, though "+path+".api has TLS", "use an https:// URL")
		}
	}
	return s
}

func (l *loader) checkStoreSecurity(fields map[string]field, path string, c Cluster, s Security) {
	hasOxia := c.Store.IsOxia() || c.LedgerStore.IsOxia()
	hasZooKeeper := !c.Store.IsOxia() || len(c.LedgerStore.Hosts) > 0 && !c.LedgerStore.IsOxia()
	if s.Store.Token.IsSet() && !hasOxia {
		l.report(fields["token"].line, path+".store.token would not be used, since only Oxia takes one", "give ZooKeeper a digest")
	}
	if s.Store.Digest.IsSet() && !hasZooKeeper {
		l.report(fields["digest"].line, path+".store.digest would not be used, since only ZooKeeper takes one", "give Oxia a token")
	}
	if c.Store.IsOxia() && s.LendsCertificate(c) {
		l.report(fields["tls"].line, "whoever reaches the gateway would reach Oxia with the certificate in "+path+".store.tls",
			"give security.gateway.tls a caFile, by which it admits only the clients that Oxia would")
	}
}

// LendsCertificate reports whether a client with no certificate reaches the store with the sidecar's.
func (s Security) LendsCertificate(c Cluster) bool {
	return len(c.Gateways) > 0 && s.Store.TLS != nil && s.Store.TLS.CertFile != "" && (s.Gateway == nil || s.Gateway.CAFile == "")
}

func (l *loader) tls(f field, path string, keys []key) *secret.TLS {
	before := len(l.problems)
	fields := l.part(f, path, keys)
	if fields == nil {
		return nil
	}
	t := &secret.TLS{
		Key: path, CAFile: l.fileOf(fields["caFile"]), CertFile: l.fileOf(fields["certFile"]), KeyFile: l.fileOf(fields["keyFile"]),
	}
	if len(l.problems) == before && (t.CertFile == "") != (t.KeyFile == "") {
		l.report(f.line, path+" has only one of certFile and keyFile", "give both; they may name one file")
	}
	return t
}

// fileOf does not show a key that was pasted where its file belongs.
func (l *loader) fileOf(f field) string {
	if f.value != nil && strings.Contains(f.value.Value, "-----BEGIN") {
		l.report(f.line, f.name+" holds PEM, not the name of a file", f.usage())
		return ""
	}
	file, _ := scalar(l, f, l.parseFileName)
	return file
}

func (l *loader) secret(f field, path string) secret.Source {
	before := len(l.problems)
	fields := l.part(f, path, secretKeys)
	if fields == nil {
		return secret.Source{}
	}
	source := secret.Source{Key: path, File: l.fileOf(fields["file"])}
	source.Env, _ = scalar(l, fields["env"], parseText)
	if source.Env != "" && !variableName.MatchString(source.Env) {
		l.report(fields["env"].line, path+".env is not the name of a variable", "write only the name, with no $")
	}
	if len(l.problems) == before && len(fields) != 1 {
		l.report(f.line, path+" needs either file or env", f.usage())
	}
	return source
}

func (l *loader) oauth2(f field, path string) *secret.OAuth2 {
	fields := l.part(f, path, oauth2Keys)
	if fields == nil {
		return nil
	}
	o := &secret.OAuth2{ClientSecret: l.secret(fields["clientSecret"], path+".clientSecret")}
	o.IssuerURL, _ = scalar(l, fields["issuerUrl"], parseURL)
	o.MetadataPath, _ = scalar(l, fields["wellKnownMetadataPath"], parseText)
	o.TLS = l.tls(fields["tls"], path+".tls", serverTLSKeys)
	if fields["clientSecret"].value == nil && fields["tls"].value == nil {
		l.report(f.line, path+` has no "clientSecret"`, "add `clientSecret: {file: client.secret}`, or `tls` to log in by a certificate")
	}
	o.Audience, _ = scalar(l, fields["audience"], parseText)
	o.Scope, _ = scalar(l, fields["scope"], parseText)
	o.ClientID, _ = scalar(l, fields["clientId"], parseText)
	return o
}
