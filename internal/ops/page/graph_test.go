package page

import (
	"fmt"
	"testing"
)

// drawn links n clusters where a rule says so. The first link is down.
func drawn(n int, linked func(from, to int) bool) graph {
	var clusters []clusterView
	var links []linkView
	for from := range n {
		clusters = append(clusters, clusterView{Name: fmt.Sprint(from)})
		for to := range n {
			if from != to && linked(from, to) {
				links = append(links, linkView{From: fmt.Sprint(from), To: fmt.Sprint(to), State: state{good, "up"}, Lag: span(0)})
			}
		}
	}
	links[0].State, links[0].Lag = state{bad, "down"}, ""
	return draw(clusters, links)
}

func TestTheGraphIsLegibleUpToTenClusters(t *testing.T) {
	for n := 2; n <= 10; n++ {
		for shape, linked := range map[string]func(from, to int) bool{
			"mesh": func(int, int) bool { return true },
			"ring": func(from, to int) bool { return to == (from+1)%n },
			"hub":  func(from, to int) bool { return from == 0 || to == 0 },
		} {
			t.Run(fmt.Sprint(shape, n), func(t *testing.T) { legible(t, drawn(n, linked)) })
		}
	}
}

func TestALongNameKeepsItsEnds(t *testing.T) {
	for name, want := range map[string]string{"eu-central-1": "eu-central-1", "ap-southeast-2": "ap-sou…ast-2"} {
		if got := shorten(name); got != want {
			t.Errorf("%s is shortened to %s, want %s", name, got, want)
		}
	}
}

func legible(t *testing.T, g graph) {
	var boxes []box
	for _, node := range g.Nodes {
		boxes = append(boxes, node.box)
	}
	lines := map[string]bool{}
	for _, e := range g.Edges {
		for _, node := range g.Nodes {
			if node.crossedBy(e.Line) {
				t.Errorf("%s to %s runs through %s", e.From, e.To, node.Name)
			}
			if points := node.grown(4).overlaps(box{Middle: e.Head[0]}); points != (node.Name == e.To) {
				t.Errorf("whether %s to %s points at %s: %t", e.From, e.To, node.Name, points)
			}
		}
		if lines[fmt.Sprint(e.Head[0], e.Line.From)] {
			t.Errorf("%s to %s hides the way back", e.From, e.To)
		}
		lines[fmt.Sprint(e.Line.From, e.Head[0])] = true
		if labelled := e.Label != nil; labelled != (e.State.Tone == bad || len(g.Edges) <= maxLabelledLinks) {
			t.Errorf("whether %s to %s has a label: %t", e.From, e.To, labelled)
		} else if labelled {
			boxes = append(boxes, e.Label.box)
		}
	}
	for i, b := range boxes {
		for _, other := range boxes[:i] {
			if b.overlaps(other) {
				t.Errorf("%v overlaps %v", b, other)
			}
		}
	}
	if last := g.Edges[len(g.Edges)-1]; last.Label == nil || last.Label.Text != "✕ down" {
		t.Errorf("the link on top is %+v, want the one that is down", last)
	}
}
