// Package secret reads credentials when they are needed, so that they can rotate.
// No error holds any part of one.
package secret

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"
)

// maxFileBytes holds a system's whole bundle of authorities.
const maxFileBytes = 4 << 20

// Source is where a secret is kept. The zero Source is not set.
type Source struct {
	Key string `json:"-"` // names the setting in errors
	// At most one of File and Env is set.
	File string `json:"file,omitempty"`
	Env  string `json:"env,omitempty"`
}

// IsSet reports whether there is anything to read.
func (s Source) IsSet() bool { return s.File != "" || s.Env != "" }

// Read returns the secret as it is now, without the space around it. It is never empty.
func (s Source) Read() (string, error) {
	text := os.Getenv(s.Env)
	place := "the environment variable " + s.Env
	switch {
	case !s.IsSet():
		return "", fmt.Errorf("%s is not set", s.Key)
	case s.File != "":
		data, err := readFile(s.Key, s.File)
		if err != nil {
			return "", err
		}
		text = string(data)
		place = s.File
	case text == "":
		return "", fmt.Errorf("%s: %s is not set", s.Key, place)
	}
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return "", fmt.Errorf("%s: %s is empty", s.Key, place)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s: %s is not UTF-8 text", s.Key, place)
	}
	return text, nil
}

// readFile drops a byte-order mark, which would also hide a first block of PEM.
func readFile(key, file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", key, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", key, err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: %s is larger than %d MiB", key, file, maxFileBytes>>20)
	}
	return []byte(strings.TrimPrefix(string(data), "\ufeff")), nil
}

// OAuth2 is a client-credentials grant.
type OAuth2 struct {
	IssuerURL    string `json:"issuerUrl"`
	Audience     string `json:"audience,omitempty"`
	Scope        string `json:"scope,omitempty"`
	ClientID     string `json:"clientId"`
	ClientSecret Source `json:"clientSecret"`
	// TLS has the certificate by which the client logs in, if it has no secret.
	TLS *TLS `json:"tls,omitempty"`
	// MetadataPath is where under IssuerURL its metadata lies, if not in the usual place.
	MetadataPath string `json:"wellKnownMetadataPath,omitempty"`
}
