package failover

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/admin/admintest"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/wait"
)

// stalledLoad is a broker whose load of a topic met an unload. All who ask for the topic wait until that load fails.
type stalledLoad struct{ fails time.Time }

func (b stalledLoad) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch {
	case strings.HasSuffix(r.URL.Path, "/internal-info"):
		fmt.Fprint(answer, `{"cursors":{"audit":{}}}`)
	case !strings.HasSuffix(r.URL.Path, "/stats"):
		fmt.Fprint(answer, `{}`)
	case !time.Now().Before(b.fails):
		fmt.Fprint(answer, `{"subscriptions":{"audit":{"isDurable":true,"msgBacklog":7}}}`)
	case wait.Sleep(r.Context(), time.Until(b.fails)):
		answer.WriteHeader(http.StatusInternalServerError)
	default:
		return nil, r.Context().Err()
	}
	return answer.Result(), nil
}

func TestAMoveWaitsOutALoadThatAnUnloadHasStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const topic = "persistent://acme/shop/orders"
		broker := stalledLoad{fails: time.Now().Add(30400 * time.Millisecond)} // as on Pulsar 3.0.7
		n := Node{Options: Options{Broker: admin.NewOver(broker, admintest.URL, auth.New("west", auth.Settings{}), nil)}}
		ctx, cancel := context.WithTimeout(t.Context(), backlogTimeout)
		defer cancel()
		got, err := n.backlogsOf(ctx, []admin.Topic{admin.ParseTopic(topic)})
		want := []status.Backlog{{Cluster: "west", Topic: topic, Subscription: "audit", Entries: 7}}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("the backlogs are %v, with the error %v; want %v", got, err, want)
		}
	})
}
