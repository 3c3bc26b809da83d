package sim

// bug is a breach of what the core relies on, planted to see the checker fail.
type bug int

const (
	appendAcknowledgedEarly bug = iota + 1
	doubtIsForgotten
	multiIsNotFenced
	evictedWriterReconnects
	linkDropsChanges
	oldBrokerPassesForNew
	restoreKeepsCheckpoint
	noAnswerMeansNoTopics
	watchIsNotFlushed
	takenCountsAsMerged
	ledgerReadsOwnLog
	ledgerStopsReading
	lateConcernRefuses
	copyIsOverlooked
	filterIsIgnored
	localFieldIsShared
	brakeIsOff
	journalIsNotRead
	intentIsNotLogged
	copyPassesForUnused
	writeNamesNoVersion
	leadIsNotProven
	equalBytesAreSkipped
	sessionsStayOpen
)

func (b bug) isOfOxia() bool { return b >= writeNamesNoVersion }
