package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"geosync/policy"
)

// refreshTopicPolicies first gives the broker the topic, since only its owner writes its policies.
func (c *Client) refreshTopicPolicies(ctx context.Context, broker string, key policy.Key, mark string) error {
	owned, found, err := c.policyReader(ctx, broker, key)
	if err != nil || !found {
		return err
	}
	route := owned.Whole().path() + "/" + mark + "/dispatchRate?isGlobal=true&authoritative=true"
	rate := object{"dispatchThrottlingRateInMsg": noLimit, "ratePeriodInSecond": 1}
	_, err = c.tell(ctx, broker, http.MethodPost, route, rate)
	if !refusedWith(err, http.StatusTemporaryRedirect, "") {
		return err
	}
	base, err := c.brokerURL(ctx, broker)
	if err != nil {
		return err
	}
	bundle, _, err := c.send(ctx, http.MethodGet, base+"/lookup/v2/topic"+strings.TrimPrefix(owned.path(), "/v2")+"/bundle", nil)
	if err != nil {
		return err
	}
	_, err = c.call(ctx, http.MethodPut, namespacePath("namespaces", key.Namespace)+"/"+string(bundle)+"/unload?destinationBroker="+url.QueryEscape(broker), nil)
	if err != nil {
		return err
	}
	_, err = c.tell(ctx, broker, http.MethodPost, route, rate)
	return err
}

// policyReader returns the topic or first partition that takes its policies from a key, if there is one here.
// Where they are kept in a system topic, a mark would be stored.
func (c *Client) policyReader(ctx context.Context, broker string, key policy.Key) (reader Topic, found bool, err error) {
	var settings runtimeSettings
	body, err := c.tell(ctx, broker, http.MethodGet, runtimePath, nil)
	if err == nil {
		err = json.Unmarshal(body, &settings)
	}
	if err != nil || !settings.keepsPoliciesInStore() {
		return reader, false, err
	}
	serves, err := c.ServesNamespace(ctx, key.Namespace)
	if isAbsent(err) || err == nil && !serves {
		return reader, false, nil
	}
	topics, listErr := c.Topics(ctx, policy.Key{Kind: policy.Namespace, Namespace: key.Namespace})
	whole, nameErr := TopicOf(key)
	err = cmp.Or(err, listErr, nameErr)
	if err != nil || slices.ContainsFunc(topics, Topic.HoldsPolicies) {
		return reader, false, err
	}
	if slices.Contains(topics, whole) {
		return whole, true, nil
	}
	return whole.Partition(0), slices.ContainsFunc(topics, func(t Topic) bool { return t.Whole() == whole }), nil
}

// HoldsPolicies reports whether brokers keep the policies of the other topics in it.
func (t Topic) HoldsPolicies() bool { return t.Whole().Name == policy.PolicyTopic }
