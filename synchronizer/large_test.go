package synchronizer_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	fed "geosync/synchronizer/federationtest"
	"geosync/wal"
)

// The record's packer makes its channels once, which must be outside any bubble.
func TestMain(m *testing.M) {
	_, _ = wal.Decode(wal.Record{Entry: policy.Entry{Doc: make([]byte, wal.MaxMessageBytes)}}.Encode())
	m.Run()
}

func noise(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestALargeDocumentOutlivesCompactionAndANewLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: fed.Chain("east", "west")})
		east, west := f.Cluster("east"), f.Cluster("west")
		west.Isolate()
		var last string
		for _, bytes := range []int{500_000, 450_000} {
			last = tenant(noise(bytes))
			east.Put("acme", last)
		}
		east.Compact()
		east.Leader().Kill()
		east.StartSidecar()
		west.Reconnect()
		west.AwaitDoc("acme", last)
		west.Put("acme", tenant("small"))
		east.AwaitDoc("acme", tenant("small"))
	})
}

func TestOnlyTheKeyThatIsTooLargeWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: fed.Chain("east", "west")})
		east, west := f.Cluster("east"), f.Cluster("west")
		east.Put("acme", tenant("leaver"))
		west.AwaitDoc("acme", tenant("leaver"))
		west.Isolate()
		half := strings.Repeat("x", store.MinCapacity*8/10)
		east.Put("acme", tenant("east"+half))
		west.Put("acme", `{"adminRoles":["leaver","west`+half+`"]}`)
		east.Put("other", "{}")
		west.Reconnect()
		west.AwaitDoc("other", "{}")
		west.AwaitHold("acme", hold.Store)
		west.AwaitDoc("acme", tenant("west"+half)) // but not a revocation
		madeRoom := time.Now()
		west.Put("acme", `{"adminRoles":[]}`)
		west.AwaitDoc("acme", tenant("east"+half))
		if waited := time.Since(madeRoom); waited > time.Second { // by the bubble's clock
			t.Errorf("the hold outlasted its cause by %v", waited)
		}
	})
}
