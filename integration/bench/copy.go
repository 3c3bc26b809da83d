package main

import (
	"context"
	"errors"
	"net/http"

	"geosync/integration/internal/lab"
	"geosync/wal"
	"geosync/wal/follow"
	"geosync/wal/topic"
)

const (
	bareCopy = "a bare copy of the log beside a bulk load"
	// copyName is that of the log which a bare copy writes, beside west's own.
	copyName = "copy"
	copyPath = "/admin/v2/persistent/geosync/wal/" + copyName
)

// bareCopy does the I/O of a catch-up and nothing else: it decodes no record, decides nothing, and keeps no order between log and store.
func (s *stage) bareCopy(f *lab.Federation, m *marker, source string) side {
	west := f.Cluster("west")
	return func(ctx context.Context) ([]float64, error) {
		if err := west.Admin.Call(ctx, http.MethodPut, copyPath, nil, nil); err != nil {
			return nil, err
		}
		took, err := s.loadBeside(f, m, "bare-copy", source, func(ctx context.Context) error { return copyLog(ctx, f.Cluster(source), west) })(ctx)
		return took, errors.Join(err, west.Admin.Call(ctx, http.MethodDelete, copyPath+"?force=true", nil, nil))
	}
}

func copyLog(ctx context.Context, from, to *lab.Cluster) error {
	source, err := topic.Open(topic.Options{Cluster: from.Name, URL: from.ServiceURL()})
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := topic.Open(topic.Options{Cluster: copyName, URL: to.ServiceURL(), Admin: brokerOf(to)})
	if err != nil {
		return err
	}
	defer target.Close()
	writer, err := target.Acquire(ctx, false)
	if err != nil {
		return err
	}
	defer writer.Close()
	var group []wal.Message
	_, err = follow.Scan(ctx, source, wal.Position{}, func(m wal.Message) bool {
		group = append(group, m)
		if len(group) == loadGroup {
			_ = writer.Append(ctx, group) // after a failure the last one fails too
			group = nil
		}
		return true
	})
	return errors.Join(err, writer.Append(ctx, group))
}
