//go:build integration

// Package adapters tests the log, the store and the admin client on real
// Pulsar and ZooKeeper.
package adapters

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/integration/internal/lab"
)

const patience = time.Minute

// hostileDefaults would trim, expire, block, delete or re-create an
// unprotected log within seconds.
var hostileDefaults = map[string]string{
	"allowAutoTopicCreationType":                 "partitioned",
	"brokerDeleteInactiveTopicsFrequencySeconds": "1",
	"brokerDeleteInactiveTopicsMode":             "delete_when_subscriptions_caught_up",
	"ttlDurationDefaultInSeconds":                "1",
	"subscriptionExpirationTimeMinutes":          "1",
	"backlogQuotaDefaultLimitBytes":              "1000",
	"backlogQuotaDefaultLimitSecond":             "1",
	"backlogQuotaDefaultRetentionPolicy":         "consumer_backlog_eviction",
	"backlogQuotaCheckIntervalInSeconds":         "1",
	"retentionCheckIntervalInSeconds":            "1",
	"managedLedgerMaxEntriesPerLedger":           "200",
	"managedLedgerMinLedgerRolloverTimeMinutes":  "0",
	"forceDeleteNamespaceAllowed":                "true",
}

var (
	shared *lab.Lab
	east   *lab.Cluster // west is only a name
	route  *lab.Route   // a way to east that can be broken

	// The broker boots when a test first needs it.
	bootEast = sync.OnceValue(func() error {
		ctx := context.Background()
		federation, err := shared.NewFederation(ctx, lab.FederationOptions{
			Clusters:  []lab.ClusterOptions{{Name: "east", Settings: hostileDefaults}, {Name: "west"}},
			WatchOnly: []string{"east", "west"},
		})
		if err != nil {
			return err
		}
		east, route = federation.Cluster("east"), federation.Route("west", "east")
		if err := east.Init(ctx); err != nil {
			return err
		}
		return errors.Join(east.StartBrokers(), east.WaitReady(ctx))
	})
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "geosync-lab-")
	if err == nil {
		shared, err = lab.New(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	shared.Close()
	if status != 0 {
		fmt.Fprintln(os.Stderr, "the lab is kept in", dir)
		os.Exit(status)
	}
	_ = os.RemoveAll(dir)
}

// The two run side by side, since they share no server.
func TestOnPulsar(t *testing.T) {
	t.Parallel()
	t.Run("log contract", logContract)
	t.Run("log is missing with its namespace and tenant", logIsMissingWithItsNamespaceAndTenant)
	t.Run("log refuses an unfit topic", logRefusesAnUnfitTopic)
	t.Run("log policies override the brokers' defaults", logPoliciesOverrideTheBrokersDefaults)
	t.Run("log is whole after its ledgers are trimmed", logIsWholeAfterItsLedgersAreTrimmed)
	t.Run("reader copes with batches", readerCopesWithBatches)
	t.Run("at stake", atStake)
	t.Run("oldest release", oldestRelease)
}

func TestOnZooKeeper(t *testing.T) {
	t.Parallel()
	t.Run("store contract", storeContract)
	t.Run("store reports what ACLs forbid", storeReportsWhatACLsForbid)
	t.Run("store sees an ACL change at once", storeSeesAnACLChangeAtOnce)
	t.Run("lease reads while it applies", leaseReadsWhileItApplies)
	t.Run("store reads more than one reply holds", storeReadsMoreThanOneReplyHolds)
	t.Run("lease ends when its checkpoint is replaced", leaseEndsWhenItsCheckpointIsReplaced)
	t.Run("store leaves a missing chroot alone", storeLeavesAMissingChrootAlone)
	t.Run("store races the reaper of containers", storeRacesTheReaperOfContainers)
	t.Run("lease outlives a short cut", leaseOutlivesAShortCut)
	t.Run("campaign removes the znode of a session it could not close", campaignRemovesTheZnodeOfASessionItCouldNotClose)
	t.Run("silenced leader is fenced", silencedLeaderIsFenced)
	t.Run("store recovers from a wipe", storeRecoversFromAWipe)
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	t.Cleanup(cancel)
	return ctx
}

// rest calls east's admin API, below /admin/v2, and decodes the reply into result.
func rest(t *testing.T, method, path string, body, result any) {
	t.Helper()
	lab.Must(t, east.Admin.Call(within(t, patience), method, "/admin/v2/"+path, body, result))
}

// awaitNoGoroutine waits until no goroutine runs code of one of the packages.
func awaitNoGoroutine(t *testing.T, packages ...string) {
	stacks := make([]byte, 8<<20)
	lab.Eventually(t, patience/2, "all goroutines end", func() error {
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			for _, name := range packages {
				if strings.Contains(stack, name) {
					return errors.New(stack)
				}
			}
		}
		return nil
	})
}
