package sim

import (
	"encoding/json"
	"fmt"
	"slices"

	"geosync/synchronizer/sim/check"
)

type object = map[string]any

// The kinds of edit of a namespace. One is drawn as a number, so those that have several come more often.
const (
	ttlEdit = iota
	_
	grantEdit
	_
	retentionEdit
	encryptionEdit
	deletedMarkEdit
	newFieldEdit
	offloadEdit
	groupEdit
	listEdit    // and all after it
	editNumbers = 16
)

// newDocument is as Pulsar writes it, less most of the fields that stay empty.
func (s *site) newDocument(path string) object {
	switch path {
	case tenant:
		return object{"adminRoles": []any{}, "allowedClusters": []any{s.name}}
	case events:
		return object{"partitions": float64(1 + s.rand.IntN(4))}
	case rateGroup:
		return object{}
	}
	replicas := []any{s.name}
	for _, other := range s.sites {
		if other != s && (s.chance(50) || s.isPermanent(path)) {
			replicas = append(replicas, other.name)
		}
	}
	doc := object{"replication_clusters": replicas, "encryption_required": false}
	for _, field := range []string{check.NewField, check.FutureField} {
		if s.knows(field) && s.chance(50) {
			doc[field] = true
		}
	}
	grants := within(doc, "auth_policies")
	if s.chance(70) {
		grants["namespace_auth"] = object{"app": []any{"functions"}}
	}
	if s.isPermanent(path) {
		grants["destination_auth"] = object{check.Topic: object{"app": []any{"produce"}}}
	}
	return doc
}

func (s *site) knows(field string) bool { return !slices.Contains(s.monitor.Drops, field) }

// spell returns the document as this cluster's brokers write it.
func (s *site) spell(doc object) []byte {
	for _, field := range s.monitor.Drops {
		if doc[field] != nil {
			delete(doc, field)
			s.fire(oldBroker, s.name)
		}
	}
	data, _ := json.Marshal(doc) // it holds only what JSON does
	return data
}

// edit makes one admin call's change.
func (s *site) edit(path string, doc object) {
	number := float64(1 + s.rand.IntN(99))
	role := pick(s.world, "app", "ops")
	cluster := pick(s.world, s.sites...).name
	switch {
	case path == tenant && s.chance(50):
		toggle(doc, "adminRoles", role)
	case path == tenant:
		toggle(doc, "allowedClusters", cluster)
	case path == events && s.chance(60):
		count, _ := doc["partitions"].(float64)
		doc["partitions"] = count + float64(1+s.rand.IntN(3))
	case path == events:
		s.setOrRemove(within(doc, "properties"), "owner", role)
	case path == rateGroup:
		s.setOrRemove(doc, pick(s.world, "publishRateInMsgs", "dispatchRateInMsgs"), number)
	default:
		s.editNamespace(path, doc, number, role, cluster)
	}
}

func (s *site) editNamespace(path string, doc object, number float64, role, cluster string) {
	if s.monitor.KeepsLocal && s.chance(40) {
		s.setOrRemove(doc, check.LocalField, float64(s.newID())) // no other cluster has that value
	}
	kind := s.rand.IntN(editNumbers)
	if s.chance(60) {
		kind = s.commonEdit
	}
	if s.isPermanent(path) {
		kind %= listEdit
	}
	if kind >= listEdit {
		kind = listEdit + s.rand.IntN(3) // a third are of the allowed clusters
	}
	switch kind {
	case ttlEdit, ttlEdit + 1:
		s.setOrRemove(doc, "message_ttl_in_seconds", 100*number+1)
	case grantEdit, grantEdit + 1:
		s.setOrRemove(within(within(doc, "auth_policies"), "namespace_auth"), pick(s.world, role, "app"), []any{pick(s.world, "consume", "produce")})
	case retentionEdit:
		s.setOrRemove(doc, "retention_policies", object{"retentionTimeInMinutes": number, "retentionSizeInMB": number})
	case encryptionEdit:
		doc["encryption_required"] = doc["encryption_required"] != true
	case deletedMarkEdit:
		doc["deleted"] = doc["deleted"] != true
	case newFieldEdit:
		if field := pick(s.world, check.NewField, check.FutureField); s.knows(field) {
			s.setOrRemove(doc, field, s.chance(50))
		}
	case offloadEdit:
		offload := within(doc, "offload_policies")
		offload["managedLedgerOffloadDriver"] = "aws-s3"
		offload[pick(s.world, "s3ManagedLedgerOffloadBucket", "s3ManagedLedgerOffloadCredentialSecret")] = fmt.Sprint(number)
	case groupEdit:
		if s.Doc(rateGroup) != nil {
			s.setOrRemove(doc, "resource_group_name", "gold")
		}
	case listEdit:
		replicas, _ := doc["replication_clusters"].([]any)
		doc["allowed_clusters"] = pick(s.world, replicas, []any{})
	default:
		// A broker refuses an empty list, and a cluster that is not allowed.
		replicas, _ := doc["replication_clusters"].([]any)
		allowed, _ := doc["allowed_clusters"].([]any)
		if !slices.Equal(replicas, []any{cluster}) && (len(allowed) == 0 || slices.Contains(allowed, any(cluster))) {
			toggle(doc, "replication_clusters", cluster)
		}
	}
}

func (s *site) setOrRemove(doc object, name string, value any) {
	if doc[name] != nil && s.chance(35) {
		delete(doc, name)
	} else {
		doc[name] = value
	}
}

func within(doc object, name string) object {
	if doc[name] == nil {
		doc[name] = object{}
	}
	return doc[name].(object)
}

func toggle(doc object, name string, member any) {
	members, _ := doc[name].([]any)
	if i := slices.Index(members, member); i >= 0 {
		doc[name] = slices.Delete(members, i, i+1)
	} else {
		doc[name] = append(members, member)
	}
}
