package pulsarlog

import (
	"log/slog"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

// Connect returns a new client of the log's cluster, for other topics. Each of
// its requests may take at least timeout. The caller closes it.
func (l *Log) Connect(timeout time.Duration) (pulsar.Client, error) {
	return pulsar.NewClient(l.patientOptions(timeout))
}

func (l *Log) patientOptions(timeout time.Duration) pulsar.ClientOptions {
	timeout = max(timeout, requestTimeout)
	return pulsar.ClientOptions{
		URL: l.options.URL, ListenerName: l.options.ListenerName,
		ConnectionTimeout: timeout, OperationTimeout: timeout, KeepAliveInterval: timeout,
		MetricsRegisterer: l.metrics,
		Logger:            log.NewLoggerWithSlog(slog.New(libraryLog{l.options.Logger.Handler(), func(string) {}})),
	}
}
