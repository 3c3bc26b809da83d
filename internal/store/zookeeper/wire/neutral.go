package wire

import (
	"encoding/binary"
	"slices"

	"geosync/internal/store"
)

// Stat is ZooKeeper's record of a znode.
type Stat struct {
	Czxid, Mzxid, Ctime, Mtime  int64
	Version, Cversion, Aversion int32
	EphemeralOwner              int64
	DataLength, NumChildren     int32
	Pzxid                       int64
}

// ACL is one entry of a znode's access list.
type ACL struct {
	Perms      int32
	Scheme, ID string
}

// OpenACL lets everybody do everything, as Pulsar's znodes do.
var OpenACL = []ACL{{Perms: 31, Scheme: "world", ID: "anyone"}}

// statBytes is the size of an encoded Stat.
const statBytes = 68

// Neutral returns the stat in the store's words.
func (s Stat) Neutral() store.Stat {
	return store.Stat{
		Version: int64(s.Version), Created: store.Revision(s.Czxid), Modified: store.Revision(s.Mzxid),
		CreatedAt: s.Ctime, ModifiedAt: s.Mtime, Edited: s.Version > 0, Native: make(Encoder, 0, statBytes).Stat(s),
	}
}

// NativeStat undoes Neutral.
func NativeStat(s store.Stat) Stat { return Decode(s.Native).Stat() }

// Node returns the znode that has this stat.
func (s Stat) Node(data []byte) store.Node {
	return store.Node{Exists: true, Data: data, Stat: s.Neutral(), HasChildren: s.NumChildren > 0, Ephemeral: s.EphemeralOwner != 0}
}

// CodeOf returns ZooKeeper's error for a verdict, or OK if it is none.
func CodeOf(verdict store.Verdict) Code {
	return map[store.Verdict]Code{
		store.NotFound: NoNode, store.WrongVersion: BadVersion, store.AlreadyExists: NodeExists, store.NotEmpty: NotEmpty,
	}[verdict]
}

// Attrs returns an ACL as an op's attrs. Records store them, so the form is fixed:
// a count, and of each entry the permissions, the scheme and the id.
func Attrs(acl []ACL) []byte {
	if len(acl) == 0 || slices.Equal(acl, OpenACL) {
		return nil
	}
	attrs := binary.AppendUvarint(nil, uint64(len(acl)))
	for _, entry := range acl {
		attrs = binary.AppendUvarint(attrs, uint64(uint32(entry.Perms)))
		for _, text := range []string{entry.Scheme, entry.ID} {
			attrs = binary.AppendUvarint(attrs, uint64(len(text)))
			attrs = append(attrs, text...)
		}
	}
	return attrs
}

// ParseAttrs undoes Attrs, and returns nil for the default.
func ParseAttrs(attrs []byte) (acl []ACL, err error) {
	if len(attrs) == 0 {
		return nil, nil
	}
	number := func() uint64 {
		n, size := binary.Uvarint(attrs)
		if size <= 0 {
			err = ErrMalformed
			return 0
		}
		attrs = attrs[size:]
		return n
	}
	text := func() string {
		size := number()
		if size > uint64(len(attrs)) {
			err = ErrMalformed
			return ""
		}
		taken := attrs[:size]
		attrs = attrs[size:]
		return string(taken)
	}
	for count := number(); count > 0 && err == nil; count-- {
		acl = append(acl, ACL{Perms: int32(uint32(number())), Scheme: text(), ID: text()})
	}
	if err != nil || len(attrs) > 0 {
		return nil, ErrMalformed
	}
	return acl, nil
}
