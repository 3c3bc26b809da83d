package lab

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"
)

// Key signs tokens.
type Key string

// NewKey returns a random one.
func NewKey() Key { return Key(rand.Text() + rand.Text()) }

func (k Key) setting() string { return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(k)) }

// Settings has brokers check the grants of a client that brings a token. One that brings none is a superuser.
func (k Key) Settings() map[string]string {
	return map[string]string{
		"authenticationEnabled": "true", "authorizationEnabled": "true", "anonymousUserRole": Superuser, "superUserRoles": Superuser,
		"authenticationProviders": "org.apache.pulsar.broker.authentication.AuthenticationProviderToken", "tokenSecretKey": k.setting(),
	}
}

// Token returns one for a role.
func (k Key) Token(role string, life time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, role, time.Now().Add(life).Unix()))
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}
