package doctor

import (
	"slices"

	"geosync/configs"
	"geosync/internal/status"
)

// Stage is how far one cluster is in the roll-out.
type Stage struct {
	Cluster string `json:"cluster"`
	Step    string `json:"step"`
	Next    string `json:"next,omitempty"`
	// Brokers is empty unless a sidecar could ask them.
	Brokers []BrokerStage `json:"brokers"`
}

// BrokerStage says how a broker reaches its configuration.
type BrokerStage struct {
	Address string `json:"address"`
	Step    string `json:"step"`
}

func (v Visit) split() status.Split {
	for _, answer := range v.Sidecars {
		if answer.Status != nil {
			return answer.Status.Split
		}
	}
	return status.Split{}
}

// hostOf returns the cluster whose store this one shares, as far as the file or a split's marks tell.
func hostOf(cfg *configs.Config, visits []Visit, name string) string {
	own, _ := cfg.Cluster(name)
	for _, v := range visits {
		other, _ := cfg.Cluster(v.Name)
		if v.Name != name && v.Up() > 0 && v.split().From == "" && (slices.Contains(v.split().With, name) || other.SharesStore(own)) {
			return v.Name
		}
	}
	return ""
}

func stageOf(cfg *configs.Config, v Visit, host string) Stage {
	s := Stage{Cluster: v.Name, Brokers: []BrokerStage{}}
	if v.Inspection != nil {
		for _, broker := range v.Inspection.Brokers {
			s.Brokers = append(s.Brokers, BrokerStage{broker.Address, wayOf(v, broker)})
		}
	}
	s.Step, s.Next = stepOf(cfg, v, host, s.Brokers)
	return s
}

func stepOf(cfg *configs.Config, v Visit, host string, brokers []BrokerStage) (step, next string) {
	own, _ := cfg.Cluster(v.Name)
	leader, seen := v.LeaderStatus(), v.Inspection
	shared := slices.IndexFunc(brokers, func(b BrokerStage) bool { return b.Step == sharedStore })
	unmoved := slices.IndexFunc(brokers, func(b BrokerStage) bool { return b.Step == onStore || b.Step == otherStore })
	switch {
	case v.Up() == 0 && host != "":
		return "sharing a store", "to leave that of " + host + ", see that the file gives it a new store, and run `" + status.Split{From: host}.Command(v.Name) + "`"
	case v.Up() == 0:
		return "not running", "start its sidecar with `geosync run --cluster " + v.Name + "` or, if it runs, correct its api in the file"
	case v.split().From != "":
		return "splitting", "run `" + v.split().Command(v.Name) + "`"
	case shared >= 0:
		return "sharing a store", "give it a new store in the file, and run `" + status.Split{From: seen.Brokers[shared].SharesWith}.Command(v.Name) + "`"
	case leader == nil || len(brokers) == 0:
		return "unknown", "mend its findings"
	case own.Observe:
		return "observing", "review `geosync plan`; then remove its `observe`"
	case len(v.split().With) > 0 && (len(seen.Gateways) == 0 || unmoved < 0):
		return "sharing its store", "run `" + status.Split{From: v.Name}.Command(v.split().With[0]) + "`"
	case len(seen.Gateways) == 0 && leader.Holds > 0:
		return "watching", "answer `geosync holds`"
	case len(seen.Gateways) == 0:
		return "watching", "give it a `gateway` and `drift: {deletes: trust}`, and restart its sidecars"
	case unmoved >= 0:
		return "moving brokers", "on broker " + brokers[unmoved].Address + ", " + seen.move()
	case seen.TrustDeletes:
		return "finishing", "remove its `drift`, and run `geosync verify`"
	default:
		return "done", ""
	}
}
