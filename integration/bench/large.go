package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
)

// grantedDocument is a namespace in which each of so many topics has a grant.
func grantedDocument(cluster, namespace string, grants int) []byte {
	entries := make([]string, grants)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"persistent://%s/topic-%05d":{"role-%d":["consume"]}`, namespace, i, i)
	}
	filled := `"destination_auth":{` + strings.Join(entries, ",") + "}"
	return bytes.Replace(namespaceDocument(cluster, finalTTL), []byte(`"destination_auth":{}`), []byte(filled), 1)
}

// largeEdits compares an admin call on a large namespace with the same in a tenant that is not logged.
func (s *stage) largeEdits(ctx context.Context, f *lab.Federation) error {
	c := f.Clusters[0]
	p := newPair("geosync", f)
	conn, err := dial(ctx, c.GatewayAddrs[0])
	if err != nil {
		return err
	}
	if err := p.put(ctx, "tenants/logged", fmt.Sprintf(`{"allowedClusters":[%q]}`, c.Name)); err != nil {
		return err
	}
	var sides []side
	for _, grants := range []int{s.grants, 10 * s.grants} {
		for _, tenant := range []string{"logged", "pulsar"} {
			namespace := fmt.Sprintf("%s/grants-%d", tenant, grants)
			path := c.Store.Chroot() + policiesRoot + "/" + namespace
			if err := insist(conn, &zk.CreateRequest{Path: path, Data: grantedDocument(c.Name, namespace, grants), Acl: openACL}); err != nil {
				return err
			}
			sides = append(sides, s.profiled(fmt.Sprintf("large-%s-%d", tenant, grants), s.editTTL(ctx, p, namespace), c.Sidecars[0]))
		}
	}
	if err := s.warmUp(ctx, "the large edits", sides[:2]...); err != nil {
		return err
	}
	all, err := s.compare(ctx, s.repeats, sides...)
	if err != nil {
		return err
	}
	measure := func(grants int) string {
		return fmt.Sprintf("An admin edit of a namespace with %s topic grants, p50", commas(grants))
	}
	const unlogged = "one that is not logged"
	s.report(
		row{measure(s.grants), "ms", all[0][0], unlogged, all[1][0], atMost(2)},
		row{measure(10 * s.grants), "ms", all[2][0], unlogged, all[3][0], atMost(2)},
		row{measure(10 * s.grants), "ms", all[2][0], "with a tenth", all[0][0], goal{}},
		row{measure(10*s.grants) + ", not logged", "ms", all[3][0], "with a tenth", all[1][0], goal{}},
	)
	return nil
}

func (s *stage) editTTL(ctx context.Context, p *pair, namespace string) side {
	ttl := finalTTL
	return s.latencies(func() error {
		ttl++
		return p.send(ctx, http.MethodPost, "namespaces/"+namespace+"/messageTTL", strconv.Itoa(ttl))
	})
}
