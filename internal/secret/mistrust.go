package secret

import "regexp"

// Some libraries pass the errors of crypto/tls on only as text.
var mistrust = regexp.MustCompile(`x509: |tls: (.*certificate|first record|handshake failure|.*protocol version)`)

// IsMistrust reports whether a connection failed over its TLS settings, and not
// because the network or the other side is down.
func IsMistrust(err error) bool { return err != nil && mistrust.MatchString(err.Error()) }
