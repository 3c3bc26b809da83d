package wire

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
		switch op {
		case OpGetData:
			results = append(results, ReadResult{Data: d.Bytes(), Stat: d.Stat()})
		case OpGetChildren:
			results = append(results, ReadResult{Children: d.Texts()})
		case opError:
			results = append(results, ReadResult{Code: Code(d.Int())})
		default:
			return nil, ErrMalformed
		}
	}
	return results, d.Err()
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
		if path, _ := asked.Bytes(), asked.Bool(); result.Code == NoNode {
			paths = append(paths, string(path))
		}
	}
	return paths
}
