package topic

import (
	"context"
	"strings"

	"geosync/internal/wait"
)

// answeringURL returns the log's URL without the hosts that are off. The library
// would spend the whole time that a request has on one of those.
func (l *Log) answeringURL(ctx context.Context) (string, error) {
	scheme, list, _ := strings.Cut(l.options.URL, "://")
	hosts := strings.Split(list, ",")
	if len(hosts) == 1 {
		return l.options.URL, nil
	}
	answering, err := wait.Answering(ctx, hosts, func(ctx context.Context, host string) error { return l.greet(ctx, scheme+"://"+host) })
	return scheme + "://" + strings.Join(answering, ","), err
}

// greet returns nil if a broker answers at a URL, be it with a refusal.
func (l *Log) greet(ctx context.Context, url string) error {
	outcome := make(chan error, 1)
	report := func(err error) {
		select {
		case outcome <- err:
		default:
		}
	}
	client, err := l.newClient(l.clientOptions(url, requestTimeout, keepAlive), func(string) {}, report)
	if err != nil {
		return err
	}
	go func() {
		defer client.Close()
		_, err := client.TopicPartitions(l.topic)
		if isBrokersCode(err) {
			err = nil
		}
		report(err)
	}()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// isBrokersCode reads the refusals that the library passes on only as text.
func isBrokersCode(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "TopicNotFound") || strings.Contains(err.Error(), "AuthorizationError"))
}
