package zkwire

// IsRead reports whether a request reads znodes, and can find one missing.
func (r Request) IsRead() bool {
	return r.Op == OpExists || r.Op == OpGetData || r.Op == OpGetChildren || r.Op == OpGetChildren2 || r.Op == OpMultiRead
}

// Missing returns the paths that the reply to a read says do not exist.
func Missing(r Request, reply Reply) (paths []string) {
	asked := Decode(r.Body)
	if r.Op != OpMultiRead && reply.Code == NoNode {
		return []string{asked.Text()}
	} else if r.Op != OpMultiRead || reply.Code != OK {
		return nil
	}
	for told := Decode(reply.Body); ; {
		op, more := told.next()
		if _, both := asked.next(); !more || !both {
			return paths
		}
		path := asked.take(int(asked.Int()))
		asked.Bool() // the watch
		switch op {
		case OpGetData:
			told.Bytes()
			told.Stat()
		case OpGetChildren:
			told.Texts()
		case opError:
			if Code(told.Int()) == NoNode {
				paths = append(paths, string(path))
			}
		default:
			return paths
		}
	}
}
