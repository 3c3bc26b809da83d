package wire

import "slices"

// FlagContainer is the create flag of a container; zero is a plain persistent znode.
const FlagContainer = 4

// opError stands in a multi for a failed op, and for the end.
const opError Opcode = -1

// Write is a create, setData, delete or check, alone or in a multi.
type Write struct {
	Op      Opcode
	Path    string
	Data    []byte // creates and setData
	ACL     []ACL  // creates
	Flags   int32  // creates
	TTL     int64  // createTTL
	Version int32  // setData, delete and check
}

// ParseWrites decodes a plain write, or the ops of a multi.
func ParseWrites(r Request) ([]Write, error) {
	d := Decode(r.Body)
	if r.Op != OpMulti {
		writes := []Write{d.write(r.Op)}
		return writes, d.Err()
	}
	var writes []Write
	for op, more := d.next(); more; op, more = d.next() {
		writes = append(writes, d.write(op))
	}
	return writes, d.Err()
}

// next reads the header before each op of a multi.
func (d *Decoder) next() (op Opcode, more bool) {
	op = Opcode(d.Int())
	done := d.Bool()
	d.Int() // an error code, which a failed op repeats in its body
	return op, !done && !d.bad
}

func (d *Decoder) write(op Opcode) Write {
	w := Write{Op: op, Path: d.Text()}
	switch op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		w.Data = d.Bytes()
		w.ACL = d.ACL()
		w.Flags = d.Int()
		if op == OpCreateTTL {
			w.TTL = d.Long()
		}
	case OpSetData:
		w.Data = d.Bytes()
		w.Version = d.Int()
	case OpDelete, OpCheck:
		w.Version = d.Int()
	default:
		d.bad = true
	}
	return w
}

// Body encodes the write as the body of a plain request.
func (w Write) Body() []byte {
	e := Encoder(nil).Text(w.Path)
	switch w.Op {
	case OpDelete, OpCheck:
		return e.Int(w.Version)
	case OpSetData:
		return e.Bytes(w.Data).Int(w.Version)
	case OpCreateTTL:
		return e.Bytes(w.Data).ACL(w.ACL).Int(w.Flags).Long(w.TTL)
	default:
		return e.Bytes(w.Data).ACL(w.ACL).Int(w.Flags)
	}
}

// Result encodes the body of the reply to a plain write that succeeded.
func (w Write) Result(stat Stat) []byte {
	switch w.Op {
	case OpDelete, OpCheck:
		return nil
	case OpSetData:
		return Encoder(nil).Stat(stat)
	case OpCreate:
		return Encoder(nil).Text(w.Path)
	default:
		return Encoder(nil).Text(w.Path).Stat(stat)
	}
}

func (e Encoder) part(op Opcode, code Code, body []byte) Encoder {
	return append(e.Int(int32(op)).Bool(false).Int(int32(code)), body...)
}

func (e Encoder) end() []byte { return e.Int(int32(opError)).Bool(true).Int(-1) }

// Multi encodes the body of a multi.
func Multi(writes ...Write) []byte {
	var e Encoder
	for _, w := range writes {
		e = e.part(w.Op, -1, w.Body())
	}
	return e.end()
}

// DryRun encodes the body of a multi that tries the writes and then fails, at
// the index after the last if they would all succeed.
func DryRun(writes ...Write) []byte {
	failingCheck := Write{Op: OpCheck, Path: "/", Version: -2} // versions count up from zero
	writes = append(slices.Clone(writes), failingCheck)
	for i := range writes {
		writes[i].Data = nil // no verdict depends on it, and a failed multi still goes to disk
	}
	return Multi(writes...)
}

// MultiResult encodes the body of the reply to a multi that succeeded, given a stat per write.
func MultiResult(writes []Write, stats []Stat) []byte {
	var e Encoder
	for i, w := range writes {
		e = e.part(w.Op, OK, w.Result(stats[i]))
	}
	return e.end()
}

// MultiFailure encodes the body of the reply to a multi of n ops, of which the
// one at index failed. The reply's header says OK.
func MultiFailure(n, index int, verdict Code) []byte {
	var e Encoder
	for i := range n {
		code := OK
		if i == index {
			code = verdict
		} else if i > index {
			code = RuntimeInconsistency
		}
		e = e.part(opError, code, Encoder(nil).Int(int32(code)))
	}
	return e.end()
}

// ParseMultiFailure undoes MultiFailure. Any other body is malformed.
func ParseMultiFailure(body []byte) (index int, verdict Code, err error) {
	d := Decode(body)
	for op, more := d.next(); more && op == opError; op, more = d.next() {
		verdict = Code(d.Int())
		if verdict != OK {
			return index, verdict, nil
		}
		index++
	}
	return 0, OK, ErrMalformed
}
