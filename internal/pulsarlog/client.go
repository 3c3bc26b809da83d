package pulsarlog

import "github.com/apache/pulsar-client-go/pulsar"

// Connect returns a new client of the log's cluster, for other topics. The caller closes it.
func (l *Log) Connect() (pulsar.Client, error) { return l.newClient(func(string) {}) }
