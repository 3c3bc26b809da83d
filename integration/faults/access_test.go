//go:build integration && slow

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (s *shop) credentials(role string) pulsar.Authentication {
	return pulsar.NewAuthenticationToken(s.key.Token(role, 24*time.Hour))
}

// connect is what a client that starts now gets.
func (s *shop) connect(c *lab.Cluster, role, topic string) error {
	options := expect.ClientOptions(c, s.credentials(role))
	options.OperationTimeout = 5 * time.Second
	client, err := pulsar.NewClient(options)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.CreateProducer(pulsar.ProducerOptions{Topic: topic, Schema: pulsar.NewStringSchema(nil)})
	return err
}

func isDenial(err error) bool {
	return err != nil && strings.Contains(err.Error(), "AuthorizationError")
}

func (s *shop) probe(a *app) {
	began := time.Now()
	err := s.connect(a.cluster, a.role, a.topic)
	if err == nil {
		s.note(func() { s.probes++ })
	} else if isDenial(err) {
		s.noteDenial(a, began, err)
	}
}

// withoutStore runs an outage that ends the brokers' sessions. That fails a read of grants
// which had just changed, and Pulsar takes a failed read for a denial.
func (s *shop) withoutStore(outage func()) {
	s.note(func() { s.isStoreless = true })
	outage()
	s.note(func() {
		s.isStoreless = false
		s.storeBackAt = time.Now()
	})
}

// noteDenial counts one that came in such an outage as excused, and any other as a lockout.
func (s *shop) noteDenial(a *app, began time.Time, err error) (isExcused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isStoreless || began.Before(s.storeBackAt) {
		s.excused++
		return true
	}
	s.lockouts = append(s.lockouts, fmt.Sprintf("%s: %s locked %s out: %v", time.Now().Format("15:04:05.000"), a.cluster.Name, a.role, err))
	return false
}

// grantOrRevoke gives a new role a grant on the namespace, or on a cluster's own topic, and takes it back unless it is to stay.
func (s *shop) grantOrRevoke(ctx context.Context, rng *rand.Rand, c *lab.Cluster, stays bool) {
	role, target := fmt.Sprintf("%s-%x", c.Name, rng.Uint64()), "namespaces/"+mirrored
	if rng.IntN(2) == 0 {
		target = rest(topicOf(role))
	}
	path := "/admin/v2/" + target + "/permissions/" + role
	if c.Admin.Call(ctx, post, path, `["produce"]`, nil) != nil {
		return
	}
	if stays {
		s.note(func() { s.roles[role] = true })
		return
	}
	_ = pause(ctx, time.Duration(rng.Int64N(int64(3*time.Second)))) // so that some grants have spread, and some not
	if c.Admin.Call(ctx, del, path, nil, nil) == nil {
		s.note(func() { s.roles[role] = false })
	}
}

func topicOf(role string) string {
	cluster, _, _ := strings.Cut(role, "-")
	return "persistent://" + mirrored + "/from-" + cluster
}

// judgeAccess also has every application connect here, as after a failover.
func (s *shop) judgeAccess(c *lab.Cluster) {
	for _, a := range s.apps {
		expect.Soon(s.t, c.Name+" admits "+a.role, func() error { return s.connect(c, a.role, a.topic) })
	}
	for role, isAdmitted := range s.roles {
		expect.Soon(s.t, fmt.Sprintf("whether %s admits %s is %t", c.Name, role, isAdmitted), func() error {
			switch err := s.connect(c, role, topicOf(role)); {
			case isAdmitted:
				return err
			case err == nil:
				return errors.New("it was revoked, and is admitted")
			case isDenial(err):
				return nil
			default:
				return err
			}
		})
	}
}
