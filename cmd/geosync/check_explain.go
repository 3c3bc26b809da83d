package main

import (
	"cmp"
	"strings"

	"geosync/configs/lint"
	"geosync/internal/display"
)

func explanationText(e lint.Explanation) string {
	if e.Local != "" {
		return display.Printable(e.Key+" stays local: "+e.Local) + "\n"
	}
	links := [][]string{{"LINK", "CARRIES IT", "BECAUSE THE LINK"}}
	for _, link := range e.Links {
		links = append(links, []string{link.From + ":" + link.To, yesOrNo(link.Carries), link.Rule})
	}
	flows := [][]string{{"CHANGED ON", "TO", "ROUTE"}}
	for _, flow := range e.Routes {
		flows = append(flows, []string{flow.From, flow.To, cmp.Or(flow.Route.String(), "never arrives")})
	}
	fields := [][]string{{"LOCAL FIELDS", "ON", "RULE"}}
	for _, local := range e.LocalFields {
		fields = append(fields, []string{strings.Join(local.Fields, ", "), strings.Join(local.Clusters, ", "), local.Rule})
	}
	return display.Printable(e.Key+" is the znode "+e.Path) + "\n" + optionalTable(links) + optionalTable(flows) + optionalTable(fields)
}
