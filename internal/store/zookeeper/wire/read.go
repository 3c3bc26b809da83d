package wire

import (
	"fmt"
	"slices"
)

// IsRead reports whether a request reads znodes, and can find one missing.
func (r Request) IsRead() bool {
	return r.Op == OpExists || r.Op == OpGetData || r.Op == OpGetChildren || r.Op == OpGetChildren2 || r.Op == OpMultiRead
}

// ReadPaths returns the paths that a read names, or nil if it is malformed.
func (r Request) ReadPaths() (paths []string) {
	d := Decode(r.Body)
	if r.Op != OpMultiRead {
		paths = append(paths, d.Text())
	} else {
		for _, more := d.next(); more; _, more = d.next() {
			paths = append(paths, d.Text())
			d.Bool()
		}
	}
	if d.Err() != nil {
		return nil
	}
	return paths
}

// SyncRequest makes a server catch up with the ensemble's leader before it answers what follows.
func SyncRequest() Request { return Request{Op: OpSync, Body: Encoder(nil).Text("/")} }

// ReadRequest is an exists, getData, getChildren or getACL that sets no watch.
func ReadRequest(op Opcode, path string) Request {
	body := Encoder(nil).Text(path)
	if op != OpGetACL {
		body = body.Bool(false)
	}
	return Request{Op: op, Body: body}
}

// WatchedRead is the body of a getData that sets a watch.
func WatchedRead(path string) []byte { return Encoder(nil).Text(path).Bool(true) }

// MultiRead encodes the body of a multiRead that gets each path's data or children.
func MultiRead(op Opcode, paths []string) []byte {
	var e Encoder
	for _, path := range paths {
		e = e.part(op, -1, nil).Text(path).Bool(false)
	}
	return e.end()
}

// ReadResult is the answer to one op of a multiRead.
type ReadResult struct {
	Code     Code
	Data     []byte
	Stat     Stat
	Children []string
}

// ParseMultiRead decodes the body of the reply to a multiRead.
func ParseMultiRead(body []byte) (results []ReadResult, err error) {
	d := Decode(body)
	for op, more := d.next(); more; op, more = d.next() {
		results = append(results, d.readResult(op))
	}
	if err := d.Err(); err != nil {
		return nil, err
	}
	return results, nil
}

func (d *Decoder) readResult(op Opcode) ReadResult {
	switch op {
	case OpGetData:
		return ReadResult{Data: d.Bytes(), Stat: d.Stat()}
	case OpGetChildren:
		return ReadResult{Children: d.Texts()}
	case opError:
		return ReadResult{Code: Code(d.Int())}
	default:
		d.bad = true
		return ReadResult{}
	}
}

// multiReadPaths is how many znodes a batch asks for in one request.
const multiReadPaths = 250

// ReadBatch gets the data or the children of many znodes.
type ReadBatch struct {
	Op    Opcode // OpGetData or OpGetChildren
	Paths []string
	// Singly uses no multiRead, whose reply may exceed MaxReplyBytes.
	Singly bool
}

// Requests returns what to send.
func (b ReadBatch) Requests() (requests []Request) {
	if b.Singly {
		for _, path := range b.Paths {
			requests = append(requests, ReadRequest(b.Op, path))
		}
		return requests
	}
	for chunk := range slices.Chunk(b.Paths, multiReadPaths) {
		requests = append(requests, Request{Op: OpMultiRead, Body: MultiRead(b.Op, chunk)})
	}
	return requests
}

// Results turns the replies to Requests into one result for each path.
func (b ReadBatch) Results(replies []Reply) ([]ReadResult, error) {
	results := make([]ReadResult, 0, len(b.Paths))
	for _, reply := range replies {
		some, err := b.parse(reply)
		if err != nil {
			return nil, err
		}
		results = append(results, some...)
	}
	if len(results) != len(b.Paths) {
		return nil, ErrMalformed
	}
	return results, nil
}

func (b ReadBatch) parse(reply Reply) ([]ReadResult, error) {
	switch {
	case b.Singly && reply.Code != OK:
		return []ReadResult{{Code: reply.Code}}, nil
	case b.Singly:
		d := Decode(reply.Body)
		result := d.readResult(b.Op)
		return []ReadResult{result}, d.Err()
	case reply.Code != OK:
		return nil, fmt.Errorf("ZooKeeper answers error %d to a multiRead", reply.Code)
	}
	return ParseMultiRead(reply.Body)
}

// Missing returns the paths that the reply to a read says do not exist.
func Missing(r Request, reply Reply) (paths []string) {
	asked := Decode(r.Body)
	if r.Op != OpMultiRead && reply.Code == NoNode {
		return []string{asked.Text()}
	} else if r.Op != OpMultiRead || reply.Code != OK {
		return nil
	}
	results, _ := ParseMultiRead(reply.Body) // the client will find out
	for _, result := range results {
		asked.next()
		path := asked.Bytes()
		asked.Bool() // the watch
		if result.Code == NoNode {
			paths = append(paths, string(path))
		}
	}
	return paths
}
