package zookeeper

import (
	"sync"

	"geosync/internal/store/zookeeper/wire"
)

// maxOpenZnodes has room for the keys that are being written, and not for all.
const maxOpenZnodes = 16 << 10

// openZnodes remembers znodes whose ACL lets everybody do everything, which spares a request
// for each. A setACL fires no event, but it does show in the Stat that comes with the data.
type openZnodes struct {
	mu     sync.Mutex
	byPath map[string]aclVersion
}

type aclVersion struct {
	created int64
	version int32
}

func (o *openZnodes) note(path string, stat wire.Stat) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byPath == nil || len(o.byPath) >= maxOpenZnodes {
		o.byPath = map[string]aclVersion{}
	}
	o.byPath[path] = aclVersion{stat.Czxid, stat.Aversion}
}

func (o *openZnodes) has(path string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, found := o.byPath[path]
	return found
}

// holds reports whether the znode with this stat still has the ACL that was noted.
func (o *openZnodes) holds(path string, stat wire.Stat) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	noted, found := o.byPath[path]
	return found && noted == aclVersion{stat.Czxid, stat.Aversion}
}
