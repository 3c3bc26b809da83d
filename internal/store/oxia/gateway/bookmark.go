package gateway

// A client resumes after the last offset that it got, and ignores any that is not higher. Oxia does not say when it
// has trimmed what came next, and a restore lowers its offsets. So clients get offsets of the gateway's own, which
// hold a bookmark: from the top its phase, its offset and its print.
const (
	offsetBits = 38
	printBits  = 10

	phaseShift = offsetBits + printBits
	offsetMask = 1<<offsetBits - 1
	printMask  = 1<<printBits - 1
	// lastPhase is the highest that a replay can end in, with an offset that is still positive.
	lastPhase = 1<<(63-phaseShift) - 2
)

// bookmark is how far a client has heard of a shard.
type bookmark struct {
	// phase counts the starts and ends of its replays, so it is odd during one.
	phase int64
	// offset is Oxia's last that the client has or, during a replay, counts the batches.
	offset int64
	// print tells that batch from one of another history. It is 0 if there is none to tell by.
	print int64
}

func readBookmark(after int64) bookmark {
	if after <= 0 {
		return bookmark{phase: 1} // a new client starts with a replay
	}
	return bookmark{
		phase:  after >> phaseShift,
		offset: (after>>printBits)&offsetMask - 1,
		print:  after & printMask,
	}
}

// encode adds one to the offset, which is -1 in an empty shard.
func (b bookmark) encode() int64 { return b.phase<<phaseShift | (b.offset+1)<<printBits | b.print }

func (b bookmark) isReplaying() bool { return b.phase%2 == 1 }

// printOf takes a batch's time, and is never 0.
func printOf(millis uint64) int64 { return int64(millis%printMask) + 1 }
