package configs

import (
	"strconv"

	"geosync/policy"
	"geosync/policy/hold"
)

const (
	defaultBrakeCount = 100
	defaultBrakeShare = 0.1
)

var (
	holdsKeys = []key{
		{name: "approve", example: "[{namespaces: [ci/*], reasons: [delete]}]"},
		{name: "retention", example: "true"},
		{name: "brake", example: "{count: 100, share: 0.1}"},
	}
	approvalKeys = []key{
		{name: "namespaces", example: "[ci/*]", required: true},
		{name: "reasons", example: "[delete, leave]", required: true},
	}
	brakeKeys = []key{
		{name: "count", example: "100"},
		{name: "share", example: "0.1"},
	}
)

func (l *loader) holds(f field) policy.Holds {
	holds := policy.Holds{BrakeCount: defaultBrakeCount, BrakeShare: defaultBrakeShare}
	if f.value == nil {
		return holds
	}
	fields, _ := l.fields(f.value, f.line, "holds", holdsKeys)
	switch guarded, given := scalar(l, fields["retention"], parseBool); {
	case guarded:
		holds.Retention = policy.WhereInUse
	case given:
		holds.Retention = policy.Nowhere
	}
	for _, item := range l.rules(fields["approve"]) {
		holds.Approve = append(holds.Approve, l.approval(item))
	}
	if brake, ok := fields["brake"]; ok {
		fields, _ := l.fields(brake.value, brake.line, "brake", brakeKeys)
		if count, ok := scalar(l, fields["count"], parseCount); ok {
			holds.BrakeCount = count
		}
		if share, ok := scalar(l, fields["share"], parseShare); ok {
			holds.BrakeShare = share
		}
	}
	return holds
}

func (l *loader) approval(item field) policy.Approval {
	fields, _ := l.fields(item.value, item.line, "the approval", approvalKeys)
	l.refuseEmptyLists(fields, "namespaces", "reasons")
	return policy.Approval{
		Namespaces: set(l.globs(fields["namespaces"])),
		Reasons:    set(list(l, fields["reasons"], oneOf("a hold that can be approved in advance", hold.Routine()...))),
	}
}

func parseCount(text string) (int, *mistake) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, &mistake{"is not a whole number above 0", "write it like `count: 100`; `share: 1` turns the brake off"}
	}
	return count, nil
}

func parseShare(text string) (float64, *mistake) {
	share, err := strconv.ParseFloat(text, 64)
	if err != nil || !(share >= 0 && share <= 1) {
		return 0, &mistake{what: "is not a number from 0 to 1"}
	}
	return share, nil
}
