package breakglass

import (
	"context"
	"path"
	"strings"

	"geosync/internal/status"
	"geosync/internal/store"
)

// Mark is a key under HOME/split, which stands for a field of a status.Split.
type Mark string

// The marks that name no cluster.
const (
	Filling Mark = "filling"
	Back    Mark = "back"
)

// With marks a store that another cluster's brokers use too.
func With(cluster string) Mark { return Mark("with-" + cluster) }

// From marks a store whose brokers come from that of another cluster.
func From(cluster string) Mark { return Mark("from-" + cluster) }

// MarkPath returns a mark's key.
func (s Switches) MarkPath(m Mark) string { return s.path("split/" + string(m)) }

// SetMark makes a mark, or removes it. Repeating it is safe.
func (s Switches) SetMark(ctx context.Context, m Mark, on bool) error {
	return s.set(ctx, s.MarkPath(m), on)
}

// ReadSplit returns what the marks add up to.
func (s Switches) ReadSplit(ctx context.Context) (status.Split, error) {
	marks, err := store.List(ctx, s.Store, s.path("split"), 1)
	return splitOf(marks), err
}

func splitOf(marks []string) (split status.Split) {
	for _, mark := range marks {
		switch word, cluster, _ := strings.Cut(path.Base(mark), "-"); Mark(word) {
		case "with":
			split.With = append(split.With, cluster)
		case "from":
			split.From = cluster
		case Filling:
			split.Filling = true
		case Back:
			split.Back = true
		}
	}
	return split
}
