package configs

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"geosync/cluster"
)

const (
	defaultMissWait = 100 * time.Millisecond
	maxMissWait     = 2 * time.Second
)

var concernKeys = []key{
	{name: "namespaces", example: "[acme]", required: true},
	{name: "peers", example: "majority", required: true},
	{name: "clusters", example: "[east]"},
}

func (l *loader) concerns(f field, config *Config) {
	for _, item := range l.rules(f) {
		fields, _ := l.fields(item.value, item.line, "the write concern", concernKeys)
		l.refuseEmptyLists(fields, "namespaces", "clusters")
		concern := cluster.Concern{Namespaces: set(l.globs(fields["namespaces"]))}
		concern.Peers, _ = scalar(l, fields["peers"], parsePeers(len(config.Clusters)-1))
		only := list(l, fields["clusters"], oneOf("a cluster in this file", config.Names()...))
		for i := range config.Clusters {
			c := &config.Clusters[i]
			if len(only) > 0 && !slices.Contains(only, c.Name) {
				continue
			}
			c.Concerns = append(c.Concerns, concern)
		}
	}
}

func parsePeers(most int) func(string) (string, *mistake) {
	return func(text string) (string, *mistake) {
		switch count, err := strconv.Atoi(text); {
		case text == cluster.LocalConcern || text == cluster.MajorityConcern || text == cluster.AllConcern:
			return text, nil
		case err != nil || count < 0:
			return "", &mistake{"is not a write concern", "use local, a number of peers, majority or all"}
		case count > most && most >= 0:
			return "", &mistake{
				fmt.Sprintf("is more than the %d that a cluster in this file can have", most),
				"the cluster that takes the write does not count",
			}
		case count == 0:
			return cluster.LocalConcern, nil
		default:
			return strconv.Itoa(count), nil
		}
	}
}

func (l *loader) missWait(f field, noGateway bool) time.Duration {
	wait, _ := scalar(l, f, parseMissWait)
	if wait > 0 && noGateway {
		l.report(f.line, "syncOnMiss with no gateway would see no read", "add a gateway, or leave it out")
	}
	return wait
}

func parseMissWait(text string) (time.Duration, *mistake) {
	on, notBool := parseBool(text)
	switch wait, err := time.ParseDuration(text); {
	case on:
		return defaultMissWait, nil
	case notBool == nil:
		return 0, nil
	case err != nil || wait < time.Millisecond || wait > maxMissWait:
		return 0, &mistake{what: fmt.Sprintf("is not true, false or a duration from 1ms to %v", maxMissWait)}
	default:
		return wait, nil
	}
}
