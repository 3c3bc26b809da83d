package page

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"geosync/internal/status"
)

// Lengths are in pixels at full size.
const (
	nodeWidth, nodeHeight   = 116.0, 46.0
	labelHeight, runeWidth  = 18.0, 7.0
	arrowLength, arrowWidth = 10.0, 8.0
	laneOffset              = 5.0 // of each direction of a two-way link
	graphMargin             = 8.0
	maxNameRunes            = 13
	// With more links than this, only those that lag or are in trouble get a label.
	maxLabelledLinks = 18
	// A graph of more clusters than this gets the page's whole width.
	maxSmallClusters = 5
)

// graph is the clusters on an ellipse, with an arrow for each link.
type graph struct {
	ViewBox string
	Width   int
	Large   bool
	Nodes   []node
	Edges   []edge // in the order to paint them, so the worst last
}

type node struct {
	box
	clusterView
	Short string
}

type edge struct {
	linkView
	Line  line
	Head  [3]point
	Label *label // nil where there is no room
}

type label struct {
	box
	Text string
}

// draw takes the links with the worst first, and so gives those the best places for their labels.
func draw(clusters []clusterView, links []linkView) graph {
	g := graph{Large: len(clusters) > maxSmallClusters}
	n := float64(len(clusters))
	boxes := map[string]box{}
	taken := []box{}
	for i, c := range clusters {
		// The first two lie side by side at the top. Up to ten, these radii keep each line clear of third clusters.
		sin, cos := math.Sincos((2*float64(i)-1)*math.Pi/n - math.Pi/2)
		b := box{point{cos * (90 + 33*n), sin * (60 + 20*n)}, point{nodeWidth / 2, nodeHeight / 2}}
		boxes[c.Name] = b
		taken = append(taken, b)
		g.Nodes = append(g.Nodes, node{b, c, shorten(c.Name)})
	}
	for _, link := range links {
		twoWay := slices.ContainsFunc(links, func(l linkView) bool { return l.From == link.To && l.To == link.From })
		g.Edges = append(g.Edges, connect(link, boxes[link.From], boxes[link.To], twoWay))
	}
	for i, e := range g.Edges {
		if quiet := e.State.Tone == good && e.Lag == span(0); quiet && len(links) > maxLabelledLinks {
			continue
		}
		if l := place(e, g.Edges, taken); l != nil {
			g.Edges[i].Label = l
			taken = append(taken, l.box)
		}
	}
	slices.Reverse(g.Edges)
	g.frame(taken)
	return g
}

// shorten keeps both ends of a name, since regions often differ only in the last.
func shorten(name string) string {
	if runes := []rune(name); len(runes) > maxNameRunes {
		return string(runes[:maxNameRunes/2]) + "…" + string(runes[len(runes)-maxNameRunes/2+1:])
	}
	return name
}

func connect(link linkView, from, to box, twoWay bool) edge {
	l := line{from.Middle, to.Middle}
	along, left := l.axes()
	if twoWay {
		l = line{l.From.plus(left.times(laneOffset)), l.To.plus(left.times(laneOffset))}
	}
	_, start := from.grown(3).cut(l)
	end, _ := to.grown(3).cut(l)
	tip := l.at(end)
	base := tip.minus(along.times(arrowLength))
	wing := left.times(arrowWidth / 2)
	return edge{linkView: link, Line: line{l.at(start), base}, Head: [3]point{tip, base.plus(wing), base.minus(wing)}}
}

// place puts a label beside its line, on free ground that the fewest lines cross.
func place(e edge, edges []edge, taken []box) (best *label) {
	words := e.State.Tone.Mark() + " " + e.State.Word
	if e.State.Tone == good {
		words = "lag " + e.Lag
	} else if e.State.Word == string(status.CatchingUp) {
		words = e.State.Tone.Mark() + " lag " + e.Lag
	}
	half := point{float64(utf8.RuneCountInString(words))*runeWidth/2 + 5, labelHeight / 2}
	_, left := e.Line.axes()
	aside := left.times(math.Abs(left.X)*half.X + math.Abs(left.Y)*half.Y + 2)
	fewest := math.MaxInt
	for _, share := range []float64{0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2, 0.9, 0.1} {
		b := box{line{e.Line.From, e.Head[0]}.at(share).plus(aside), half}
		if slices.ContainsFunc(taken, b.grown(1).overlaps) {
			continue
		}
		crossings := 0
		for _, other := range edges {
			if b.crossedBy(other.Line) {
				crossings++
			}
		}
		if crossings < fewest {
			best = &label{b, words}
			fewest = crossings
		}
	}
	return best
}

// frame fits the picture around these boxes.
func (g *graph) frame(boxes []box) {
	low := point{math.Inf(1), math.Inf(1)}
	high := point{math.Inf(-1), math.Inf(-1)}
	for _, b := range boxes {
		b = b.grown(graphMargin)
		low = point{min(low.X, b.Middle.X-b.Half.X), min(low.Y, b.Middle.Y-b.Half.Y)}
		high = point{max(high.X, b.Middle.X+b.Half.X), max(high.Y, b.Middle.Y+b.Half.Y)}
	}
	size := high.minus(low)
	g.ViewBox = fmt.Sprintf("%.0f %.0f %.0f %.0f", low.X, low.Y, size.X, size.Y)
	g.Width = int(size.X)
}
