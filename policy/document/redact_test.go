package document

import (
	"fmt"
	"strings"
	"testing"
)

const secretive = `{"auth":{"token-service":["produce"]},"offload":{"bucket":"b","managedLedgerExtraConfigurations":{"k":"SECRET"},` +
	`"s3ManagedLedgerOffloadCredentialSecret":"SECRET"},"properties":{"db.password":"SECRET","db":"postgres://bob:SECRET@db/x","header":"Bearer SECRET"},"list":[{"password":"SECRET"}]}`

func TestSecretsAreHiddenInDocumentsAndDifferences(t *testing.T) {
	whole, byEntry := &Shape{Form: Entries}, &Shape{Form: Entries, Each: &Shape{Form: Entries}}
	for _, shown := range []string{
		string(Redact([]byte(secretive))),
		fmt.Sprint(Differences(nil, whole.Split([]byte(secretive)))),
		fmt.Sprint(Differences(byEntry.Split([]byte(secretive)), nil)),
	} {
		if strings.Contains(shown, "SECRET") || strings.Count(shown, Redacted) != 6 || !strings.Contains(shown, `"produce"`) {
			t.Errorf("got %s", shown)
		}
	}
	if shown := fmt.Sprint(string(Redact([]byte("SECRET"))), Differences(nil, whole.Split([]byte("SECRET")))); strings.Contains(shown, "SECRET") {
		t.Errorf("of bytes that are not JSON: %s", shown)
	}
}

func TestARedactedDocumentIsPutBackWhole(t *testing.T) {
	shown := Redact([]byte(secretive))
	if got, err := Unredact(shown, []byte(secretive)); err != nil || !Same(got, []byte(secretive)) {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := Unredact(shown, nil); err == nil || !strings.Contains(err.Error(), "list is a changed list") {
		t.Errorf("with nothing stored: %v", err)
	}
}

func TestAReaderSeesNoFreeFormText(t *testing.T) {
	const doc = `{"adminRoles":["ops"],"properties":{"db.pwd":"SECRET","policy":"SECRET","note":"SECRET"},"later":{"field":"SECRET"},` +
		`"backlog_quota_map":{"message_age":{"policy":"producer_exception","limitTime":7}}}`
	differences := Differences(nil, (&Shape{Form: Entries, Each: &Shape{Form: Entries}}).Split([]byte(doc)))
	ConcealAll(differences)
	for _, shown := range []string{string(Conceal(Redact([]byte(doc)))), fmt.Sprint(differences)} {
		for text, want := range map[string]bool{"SECRET": false, "ops": true, "note": true, "producer_exception": true, "7": true} {
			if strings.Contains(shown, text) != want {
				t.Errorf("%s in %s: want %t", text, shown, want)
			}
		}
	}
	if shown := Redact([]byte(`{"properties":{"db.pwd":"SECRET","x":"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.SECRET"}}`)); strings.Contains(string(shown), "SECRET") {
		t.Errorf("an operator gets %s", shown)
	}
}
