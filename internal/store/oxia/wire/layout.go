package wire

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Layout is a namespace's shards, in the order of their hashes, of which they have all. It is never changed in place.
type Layout []*Shard

const xxh3Hash = 1

// NewLayout checks what a server has sent.
func NewLayout(namespace *Namespace) (Layout, error) {
	if namespace.GetHash() != xxh3Hash {
		return nil, errors.New("its keys are placed in a way that this release does not know")
	}
	layout := slices.SortedFunc(slices.Values(namespace.Shards), func(a, b *Shard) int {
		return cmp.Compare(a.Hashes.GetLeast(), b.Hashes.GetLeast())
	})
	var next uint64
	for _, shard := range layout {
		if uint64(shard.Hashes.GetLeast()) == next {
			next = uint64(shard.Hashes.GetMost()) + 1
		}
	}
	if next <= math.MaxUint32 {
		return nil, errors.New("some of its shards are not assigned yet")
	}
	return layout, nil
}

// Namespace undoes NewLayout.
func (l Layout) Namespace() *Namespace { return &Namespace{Shards: l, Hash: xxh3Hash} }

// LedBy returns the layout as a server that leads every shard would give it.
func (l Layout) LedBy(namespace, address string) *LayoutReply {
	var led Layout
	for _, shard := range l {
		led = append(led, &Shard{Id: shard.Id, Leader: address, Hashes: shard.Hashes})
	}
	return &LayoutReply{Namespaces: map[string]*Namespace{namespace: led.Namespace()}}
}

// Of returns the shard of a key, or of a partition key.
func (l Layout) Of(key string) int64 {
	hash := uint32(xxh3.HashString(key))
	return l[sort.Search(len(l), func(i int) bool { return l[i].Hashes.GetMost() >= hash })].Id
}

// Find returns a shard, or nil.
func (l Layout) Find(id int64) *Shard {
	for _, shard := range l {
		if shard.Id == id {
			return shard
		}
	}
	return nil
}

// IDs lists the shards.
func (l Layout) IDs() []int64 {
	ids := make([]int64, len(l))
	for i, shard := range l {
		ids[i] = shard.Id
	}
	return ids
}

// KeyOn returns a key with this prefix that lies on one of the layout's shards.
func (l Layout) KeyOn(shard int64, prefix string) string {
	for n := 0; ; n++ {
		if key := prefix + strconv.Itoa(n); l.Of(key) == shard {
			return key
		}
	}
}

// Level asks a shard for the keys that lie exactly so many levels below a path. Keys
// sort by their number of slashes first, in which the second of a final pair does not count.
func Level(shard int64, root string, depth int) *RangeRequest {
	root = strings.TrimSuffix(root, "/")
	return &RangeRequest{Shard: &shard, From: root + "/" + strings.Repeat("\x00/", depth-1) + "\x00", Before: root + strings.Repeat("/", depth+1)}
}
