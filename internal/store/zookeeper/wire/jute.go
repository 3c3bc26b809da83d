package wire

import (
	"encoding/binary"
)

// Encoder builds a frame in jute, ZooKeeper's serialization. Like append, each
// method returns the longer frame.
type Encoder []byte

// Int appends 32 bits.
func (e Encoder) Int(v int32) Encoder { return binary.BigEndian.AppendUint32(e, uint32(v)) }

// Long appends 64 bits.
func (e Encoder) Long(v int64) Encoder { return binary.BigEndian.AppendUint64(e, uint64(v)) }

// Bool appends one byte.
func (e Encoder) Bool(v bool) Encoder {
	if v {
		return append(e, 1)
	}
	return append(e, 0)
}

// Text appends a string.
func (e Encoder) Text(v string) Encoder { return append(e.Int(int32(len(v))), v...) }

// Bytes appends a buffer. Nil is jute's null, which ZooKeeper tells from empty.
func (e Encoder) Bytes(v []byte) Encoder {
	if v == nil {
		return e.Int(-1)
	}
	return append(e.Int(int32(len(v))), v...)
}

// Texts appends a vector of strings.
func (e Encoder) Texts(v []string) Encoder {
	e = e.Int(int32(len(v)))
	for _, s := range v {
		e = e.Text(s)
	}
	return e
}

// ACL appends an access list.
func (e Encoder) ACL(v []ACL) Encoder {
	e = e.Int(int32(len(v)))
	for _, a := range v {
		e = e.Int(a.Perms).Text(a.Scheme).Text(a.ID)
	}
	return e
}

// Stat appends a znode's record.
func (e Encoder) Stat(s Stat) Encoder {
	return e.Long(s.Czxid).Long(s.Mzxid).Long(s.Ctime).Long(s.Mtime).
		Int(s.Version).Int(s.Cversion).Int(s.Aversion).
		Long(s.EphemeralOwner).Int(s.DataLength).Int(s.NumChildren).Long(s.Pzxid)
}

// Decoder reads jute. After a failure it yields zeros, so check Err once, at the end.
type Decoder struct {
	rest []byte
	bad  bool
}

// Decode starts to read b.
func Decode(b []byte) *Decoder { return &Decoder{rest: b} }

// Err is ErrMalformed if any read has failed.
func (d *Decoder) Err() error {
	if d.bad {
		return ErrMalformed
	}
	return nil
}

func (d *Decoder) take(n int) []byte {
	if d.bad || n < 0 || n > len(d.rest) {
		d.bad = true
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// Int reads 32 bits.
func (d *Decoder) Int() int32 {
	if b := d.take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// Long reads 64 bits.
func (d *Decoder) Long() int64 {
	if b := d.take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// Bool reads one byte.
func (d *Decoder) Bool() bool {
	b := d.take(1)
	return b != nil && b[0] != 0
}

// Bytes reads a buffer; null is nil.
func (d *Decoder) Bytes() []byte {
	if n := d.Int(); n != -1 {
		return d.take(int(n))
	}
	return nil
}

// Text reads a string; null is empty.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// Texts reads a vector of strings.
func (d *Decoder) Texts() []string { return vector(d, d.Text) }

// ACL reads an access list.
func (d *Decoder) ACL() []ACL {
	return vector(d, func() ACL { return ACL{Perms: d.Int(), Scheme: d.Text(), ID: d.Text()} })
}

// Stat reads a znode's record.
func (d *Decoder) Stat() Stat {
	return Stat{
		Czxid: d.Long(), Mzxid: d.Long(), Ctime: d.Long(), Mtime: d.Long(),
		Version: d.Int(), Cversion: d.Int(), Aversion: d.Int(),
		EphemeralOwner: d.Long(), DataLength: d.Int(), NumChildren: d.Int(), Pzxid: d.Long(),
	}
}

// vector allocates as elements are read, never by the count that is claimed.
func vector[T any](d *Decoder, element func() T) []T {
	n := d.Int()
	d.bad = d.bad || n < -1
	var all []T
	for ; n > 0 && !d.bad; n-- {
		all = append(all, element())
	}
	return all
}
