package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

const (
	tenant    = "tenants/acme"
	namespace = "namespaces/acme/orders"
	ttl       = namespace + "/messageTTL"
	grants    = namespace + "/permissions"

	invoices = "persistent/acme/billing/invoices"
	schema   = "schemas/acme/billing/invoices/schema"

	patience = 90 * time.Second
)

// story prints what it does and what the brokers answer. After its first
// error it does nothing more.
type story struct {
	ctx context.Context
	f   *lab.Federation
	err error
}

func tell(ctx context.Context, f *lab.Federation) error {
	s, east, west := &story{ctx: ctx, f: f}, f.Cluster("east"), f.Cluster("west")
	s.awaitLinks(status.Up)

	s.say("\n1. A change on either cluster shows on the other.")
	s.write(east, http.MethodPut, tenant, `{"allowedClusters":["east","west"]}`)
	s.arrives(west, tenant, "allowedClusters")
	s.write(west, http.MethodPut, namespace, `{"replication_clusters":["east","west"]}`)
	s.arrives(east, namespace, "replication_clusters")

	s.say("\n2. The link is cut. Both clusters still take writes, here to the same namespace.")
	f.Cut(east.Name, west.Name)
	s.awaitLinks(status.Down)
	s.write(east, http.MethodPost, ttl, "3600")
	s.write(east, http.MethodPost, grants+"/alice", `["produce"]`)
	s.write(west, http.MethodPost, grants+"/bob", `["consume"]`)
	s.show(east, west)

	s.say("\n3. The link heals, and every edit survives.")
	if s.err == nil {
		s.err = f.Heal(east.Name, west.Name)
	}
	healed := time.Now()
	for _, c := range f.Clusters {
		s.await(c, ttl, "3600")
		s.await(c, grants, "alice")
		s.await(c, grants, "bob")
	}
	s.say("   merged on both after %v", since(healed))
	s.show(east, west)

	s.say("\n4. West stands by for a mirrored namespace, and gets its topics, schemas and subscriptions.")
	s.write(east, http.MethodPut, "namespaces/acme/billing", `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`)
	s.write(east, http.MethodPut, invoices, "{}")
	s.arrives(west, invoices+"/partitions", "partitions")
	s.write(east, http.MethodPost, schema, `{"type":"STRING","schema":"","properties":{}}`)
	s.arrives(west, schema, "STRING")
	s.write(east, http.MethodPut, invoices+"/subscription/audit", `{"ledgerId":-1,"entryId":-1}`)
	s.arrives(west, invoices+"/subscriptions", "audit")

	s.awaitLinks(status.Up)
	s.status()
	return s.err
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Millisecond) }

func (s *story) say(format string, args ...any) {
	if s.err == nil {
		fmt.Printf(format+"\n", args...)
	}
}

func (s *story) until(what string, check func(context.Context) error) {
	if s.err == nil {
		s.err = lab.Until(s.ctx, patience, what, check)
	}
}

func (s *story) write(c *lab.Cluster, method, path, body string) {
	s.say("   %s: %s %s %s", c.Name, method, path, body)
	if s.err == nil {
		s.err = c.Admin.Call(s.ctx, method, "/admin/v2/"+path, body, nil)
	}
}

// await returns a broker's answer to a GET, once it holds this text.
func (s *story) await(c *lab.Cluster, path, text string) (answer string) {
	s.until(fmt.Sprintf("%s to answer %s with %q", c.Name, path, text), func(ctx context.Context) error {
		code, reply, err := c.Admin.Do(ctx, http.MethodGet, "/admin/v2/"+path, nil)
		answer = string(reply)
		if err == nil && (code/100 != 2 || !strings.Contains(answer, text)) {
			err = fmt.Errorf("status %d: %s", code, answer)
		}
		return err
	})
	return answer
}

// arrives times the way from one broker's reply to the other's first answer with the change.
func (s *story) arrives(c *lab.Cluster, path, text string) {
	written := time.Now()
	s.await(c, path, text)
	s.say("   %s: has it after %v", c.Name, since(written))
}

func (s *story) show(clusters ...*lab.Cluster) {
	for _, c := range clusters {
		seconds := s.await(c, ttl, "")
		if seconds == "" {
			seconds = "unset"
		}
		s.say("   %s has TTL %s and grants %s", c.Name, seconds, s.await(c, grants, ""))
	}
}

func (s *story) awaitLinks(state status.LinkState) {
	for _, c := range s.f.Clusters {
		s.until(fmt.Sprintf("the link into %s to be %s", c.Name, state), func(ctx context.Context) error {
			sidecar, err := c.Sidecars[0].Status(ctx)
			if err == nil && (len(sidecar.Links) == 0 || sidecar.Links[0].State != state) {
				err = fmt.Errorf("its sidecar says %+v", sidecar)
			}
			return err
		})
	}
}

func (s *story) status() {
	var result lab.Result
	s.until("geosync status to find all well", func(ctx context.Context) (err error) {
		result, err = s.f.Run(ctx, "status")
		if err == nil && result.Status != 0 {
			err = fmt.Errorf("%v", result)
		}
		return err
	})
	s.say("\n$ geosync status\n%s", strings.TrimSpace(result.Stdout))
}
