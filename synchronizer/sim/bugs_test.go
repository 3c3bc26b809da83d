package sim

import (
	"errors"
	"testing"

	"geosync/synchronizer/sim/check"
)

// catch returns a seed in which the bug breaks the promise.
func catch(t *testing.T, planted bug, promise check.Promise) (caught uint64) {
	t.Helper()
	const patience = 2000
	search(1, patience, planted, func(seed uint64, r result) bool {
		if violation := new(check.Violation); errors.As(r.err, &violation) && violation.Promise == promise {
			t.Log(r.err)
			caught = seed
		}
		return caught == 0
	})
	if caught == 0 {
		t.Fatalf("%v held in %d seeds", promise, patience)
	}
	return caught
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for _, c := range []struct {
		name    string
		bug     bug
		promise check.Promise
	}{
		{"the log acknowledges before it persists", appendAcknowledgedEarly, check.LogFirst},
		{"a write in doubt is reported as refused", doubtIsForgotten, check.NeverRetracted},
		{"a multi does not check the lease", multiIsNotFenced, check.OneWriter},
		{"an evicted writer reconnects", evictedWriterReconnects, check.OneWriter},
		{"a link drops changes", linkDropsChanges, check.Convergence},
		{"an old broker passes for a new one", oldBrokerPassesForNew, check.NoLostEdit},
		{"a restore keeps the checkpoint", restoreKeepsCheckpoint, check.DeletesStayDeleted},
		{"no answer counts as no topics", noAnswerMeansNoTopics, check.NoSurpriseLoss},
		{"a sync does not wait for the watch", watchIsNotFlushed, check.ReadYourWrites},
		{"a delivery counts before it is merged", takenCountsAsMerged, check.ReadYourWrites},
		{"a cluster's own log passes for a peer's", ledgerReadsOwnLog, check.WriteConcern},
		{"a peer's log is not read again after a break", ledgerStopsReading, check.WriteConcern},
		{"a logged write is refused for its concern", lateConcernRefuses, check.WriteConcern},
		{"a broker does not find its copy of a topic", copyIsOverlooked, check.Access},
		{"a link ignores its filter", filterIsIgnored, check.Convergence},
		{"a local field is shared", localFieldIsShared, check.Convergence},
		{"the brake is off", brakeIsOff, check.NoSurpriseLoss},
		{"a term does not read the bypass's journal", journalIsNotRead, check.DeletesStayDeleted},
		{"the mirror does not log what it is about to write", intentIsNotLogged, check.DeletesStayDeleted},
		{"a copy in use passes for unused", copyPassesForUnused, check.NoSurpriseLoss},
		{"a write to Oxia names no version", writeNamesNoVersion, check.OneWriter},
		{"a leader writes to Oxia without proving that it leads", leadIsNotProven, check.OneWriter},
		{"a successor leaves a key whose bytes are right at its version", equalBytesAreSkipped, check.OneWriter},
		{"a successor leaves its predecessor's sessions open", sessionsStayOpen, check.OneWriter},
	} {
		t.Run(c.name, func(t *testing.T) { catch(t, c.bug, c.promise) })
	}
}
