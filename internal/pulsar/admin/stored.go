package admin

import "context"

// stored is what a persistent topic's metadata says. Asking for it loads nothing.
type stored struct {
	CreationDate, ModificationDate string
	Properties                     map[string]string
	TerminatedPosition             *struct{}
	Ledgers                        []struct {
		Size, Entries, Timestamp int64
		IsOffloaded              bool
	}
	Cursors map[string]struct {
		CreationDate string
		Properties   map[string]any
	}
}

func (c *Client) stored(ctx context.Context, t Topic) (s stored, err error) {
	err = c.get(ctx, t.path()+"/internal-info", &s)
	return s, err
}

// closedBytes leaves out the last ledger, whose size the metadata lacks.
func (s stored) closedBytes() (bytes int64) {
	for _, ledger := range s.Ledgers {
		bytes += ledger.Size
	}
	return bytes
}
