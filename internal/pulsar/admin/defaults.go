package admin

import (
	"cmp"
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"

	"geosync/policy"
)

// Describe returns what the hold rules must know of the cluster's brokers.
func (c *Client) Describe(ctx context.Context) (policy.Brokers, error) {
	var b policy.Brokers
	var settings runtimeSettings
	var group errgroup.Group
	group.Go(func() (err error) { b.Releases, err = c.releases(ctx); return err })
	group.Go(func() (err error) { settings, err = c.runtimeSettings(ctx); return err })
	// These two only spare questions later.
	group.Go(func() error { b.Records, _ = c.ClusterRecords(ctx); return nil })
	group.Go(func() error { b.Bookies, _ = c.BookieCount(ctx); return nil })
	if err := group.Wait(); err != nil {
		return policy.Brokers{}, err
	}
	if date := c.date.Load(); date != nil {
		b.Clock = *date
	}
	c.encrypts.Store(settings["encryptionRequireOnProducer"] == "true")
	b.Limits = settings.limits()
	b.LocksSchemas = settings["isAllowAutoUpdateSchemaEnabled"] == "false"
	b.GrantsFreely = settings["allowAclChangesOnNonExistentTopics"] == "true"
	return b, nil
}

// RequiresEncryption reports whether the brokers refused every plain producer at the last Describe.
func (c *Client) RequiresEncryption() bool { return c.encrypts.Load() }

const runtimePath = "/v2/brokers/configuration/runtime"

// runtimeSettings is a broker's configuration, as Java prints it.
type runtimeSettings map[string]string

func (c *Client) runtimeSettings(ctx context.Context) (settings runtimeSettings, err error) {
	err = c.get(ctx, runtimePath, &settings)
	return settings, err
}

func (s runtimeSettings) number(name string) float64 {
	n, _ := strconv.ParseFloat(s[name], 64) // what is unset is 0
	return n
}

func (s runtimeSettings) limits() policy.Limits {
	size := s.number("backlogQuotaDefaultLimitBytes")
	if gigabytes := s.number("backlogQuotaDefaultLimitGB"); gigabytes > 0 {
		size = gigabytes * (1 << 30)
	}
	quota := policy.Quota{
		Bytes: &size, Seconds: s.number("backlogQuotaDefaultLimitSecond"), Policy: s["backlogQuotaDefaultRetentionPolicy"],
	}
	limits := policy.Limits{
		NeverEvicts: s["backlogQuotaCheckEnabled"] == "false", NeverCollects: s["brokerDeleteInactiveTopicsEnabled"] == "false",
	}
	return limits.With(policy.Policies{
		TTLSeconds:    new(s.number("ttlDurationDefaultInSeconds")),
		ExpiryMinutes: new(s.number("subscriptionExpirationTimeMinutes")),
		Quotas:        map[string]policy.Quota{policy.QuotaOfSize: quota, policy.QuotaOfAge: quota},
		Retention: &policy.Retention{
			Minutes: s.number("defaultRetentionTimeInMinutes"), Megabytes: s.number("defaultRetentionSizeInMB"),
		},
		Inactivity: &policy.Inactivity{
			Deletes: true, Mode: s["brokerDeleteInactiveTopicsMode"],
			Seconds: cmp.Or(s.number("brokerDeleteInactiveTopicsMaxInactiveDurationSeconds"),
				s.number("brokerDeleteInactiveTopicsFrequencySeconds")),
		},
	})
}
