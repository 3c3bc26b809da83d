package page

import (
	"fmt"
	"math"
)

type point struct{ X, Y float64 }

func (p point) plus(q point) point     { return point{p.X + q.X, p.Y + q.Y} }
func (p point) minus(q point) point    { return point{p.X - q.X, p.Y - q.Y} }
func (p point) times(by float64) point { return point{p.X * by, p.Y * by} }

// String spells a point for SVG.
func (p point) String() string { return fmt.Sprintf("%.1f,%.1f", p.X, p.Y) }

type line struct{ From, To point }

// at returns the point that lies this share of the way along.
func (l line) at(share float64) point { return l.From.plus(l.To.minus(l.From).times(share)) }

// axes returns the unit vectors along the line, and to its left.
func (l line) axes() (along, left point) {
	d := l.To.minus(l.From)
	along = d.times(1 / math.Hypot(d.X, d.Y))
	return along, point{along.Y, -along.X}
}

type box struct{ Middle, Half point }

// Corner returns the top left one, from the middle.
func (b box) Corner() point { return b.Half.times(-1) }

// Size returns the width and the height.
func (b box) Size() point { return b.Half.times(2) }

func (b box) grown(by float64) box { return box{b.Middle, b.Half.plus(point{by, by})} }

func (b box) overlaps(c box) bool {
	d := b.Middle.minus(c.Middle)
	reach := b.Half.plus(c.Half)
	return math.Abs(d.X) < reach.X && math.Abs(d.Y) < reach.Y
}

// cut returns the shares of a line at which it enters and leaves the box.
func (b box) cut(l line) (enter, leave float64) {
	slab := func(from, step, half float64) (float64, float64) {
		one := (-half - from) / step
		other := (half - from) / step // infinite if the line runs along the slab
		return min(one, other), max(one, other)
	}
	from := l.From.minus(b.Middle)
	step := l.To.minus(l.From)
	enterX, leaveX := slab(from.X, step.X, b.Half.X)
	enterY, leaveY := slab(from.Y, step.Y, b.Half.Y)
	return max(0, enterX, enterY), min(1, leaveX, leaveY)
}

func (b box) crossedBy(l line) bool {
	enter, leave := b.cut(l)
	return enter < leave
}
