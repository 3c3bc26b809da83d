package drill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/dr/failover"
)

const maxDirectionsBytes = 64 << 10

var errSilent = errors.New("it does not answer")

func (r *run) group() configs.Group {
	return configs.Group{
		Name: string(r.name), Clusters: []string{r.From, r.To}, Namespaces: []string{r.name.Namespace()},
		ServiceURLs: map[string]string{r.From: r.cluster(r.From).Pulsar, r.To: r.cluster(r.To).Pulsar},
	}
}

// decide moves the canary's group as `failover to` does. What would hinder a
// real group's clients fails the drill.
func (r *run) decide(ctx context.Context, to string, dead ...string) error {
	ctx, cancel := outlasting(ctx)
	defer cancel()
	moved, err := failover.To(ctx, r.Client, r.Config, failover.Move{Group: r.group(), To: to, Dead: dead, Reason: "a drill"})
	if err != nil {
		return err
	}
	var causes []string
	for _, b := range moved.Blockers {
		causes = append(causes, b.Problem+" (fix: "+b.Fix+")")
	}
	for _, c := range moved.Changes {
		if slices.Contains(moved.Skipped(), c.Key) {
			causes = append(causes, fmt.Sprintf("the cluster lists of %s cannot be changed: %s", c.Key, c.Note))
		} else {
			r.note("%s added itself to the cluster lists of %s.", to, c.Key)
		}
	}
	if len(causes) > 0 {
		return fmt.Errorf("%s is not fit to take clients: %s", to, strings.Join(causes, "; "))
	}
	for _, u := range moved.Unconfirmed {
		r.warn("the sidecar %s of %s did not confirm the move to %s: %s", u.API, u.Cluster, to, u.Reason)
	}
	r.note("%s probed itself, and took the canary's group.", to)
	return nil
}

// answers waits until every sidecar of a cluster that is up sends clients to the one wanted.
func (r *run) answers(ctx context.Context, cluster, want string) error {
	url := r.group().ServiceURLs[want]
	up := 0
	err := r.until(ctx, lookPause, func(ctx context.Context) (wrong error) {
		apis := r.cluster(cluster).APIs
		errs := tryAll(apis, func(api string) error {
			got, err := r.directions(ctx, api)
			if err == nil && got != url {
				err = fmt.Errorf("it sends them to %s", got)
			}
			return err
		})
		up = 0
		for i, err := range errs {
			if err == nil {
				up++
			} else if !errors.Is(err, errSilent) || !slices.Contains(errs, nil) {
				wrong = cmp.Or(wrong, fmt.Errorf("the sidecar %s of %s does not send clients to %s: %w", apis[i], cluster, want, err))
			}
		}
		return wrong
	})
	if err == nil {
		r.note("GET /v1/failover/%s gives %s, which is %s, on %s of %s.", r.name, url, want, display.Count(up, "sidecar"), cluster)
	}
	return err
}

// directions asks a sidecar just as a Pulsar client does.
func (r *run) directions(ctx context.Context, api string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, api+"/v1/failover/"+string(r.name), nil)
	if err != nil {
		return "", err
	}
	request.Close = true // so that no connection outlives the drill
	response, err := r.Client.DoOpen(request)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errSilent, err)
	}
	defer response.Body.Close()
	var answer struct {
		failover.Directions
		Error string `json:"error"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxDirectionsBytes)).Decode(&answer)
	if response.StatusCode == http.StatusBadGateway { // from a relay
		return "", fmt.Errorf("%w: %s", errSilent, answer.Error)
	}
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("HTTP %d: %s", response.StatusCode, cmp.Or(answer.Error, http.StatusText(response.StatusCode)))
	}
	return answer.ServiceURL, err
}
