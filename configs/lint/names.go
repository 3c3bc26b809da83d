package lint

import (
	"encoding/binary"
	"errors"
	"path"
	"regexp"
	"slices"
)

// alphabet is Pulsar's, for tenants and namespaces. Examples prefer its start.
const alphabet = "xabcdefghijklmnopqrstuvwyz0123456789-_ABCDEFGHIJKLMNOPQRSTUVWXYZ=:."

// maxSteps bounds one search: n globs like *word* can split names 2^n ways.
const maxSteps = 1 << 19

var errTooIntricate = errors.New("the globs overlap in too many ways")

// A token of a glob is a class in brackets, or one character.
var globToken = regexp.MustCompile(`\[[^\]]*\]|.`)

// place is a position in a glob: before one of its tokens, or at its end.
type place struct {
	group     int
	star, end bool
	takes     *[len(alphabet)]bool
}

// search finds names by running all globs at once, as one automaton.
type search struct {
	steps  int
	tokens map[string]*[len(alphabet)]bool
	globs  map[string][]place
}

func newSearch() *search {
	return &search{tokens: map[string]*[len(alphabet)]bool{}, globs: map[string][]place{}}
}

func (s *search) compile(glob string) []place {
	if s.globs[glob] != nil {
		return s.globs[glob]
	}
	var places []place
	for _, token := range globToken.FindAllString(glob, -1) {
		if s.tokens[token] == nil {
			s.tokens[token] = new([len(alphabet)]bool)
			for i := range len(alphabet) {
				s.tokens[token][i] = matches(token, alphabet[i:i+1])
			}
		}
		places = append(places, place{star: token == "*", takes: s.tokens[token]})
	}
	s.globs[glob] = append(places, place{end: true})
	return s.globs[glob]
}

func matches(glob, name string) bool {
	ok, _ := path.Match(glob, name) // the loader refuses a malformed glob
	return ok
}

// names sorts the names that match the first group by which other groups they
// match, and returns a shortest one of each sort. A name matches a group if it
// matches any of its globs.
func (s *search) names(groups [][]string) ([]string, error) {
	var machine automaton
	var start []int
	for group, globs := range groups {
		for _, glob := range globs {
			first := len(machine)
			for _, p := range s.compile(glob) {
				p.group = group
				machine = append(machine, p)
			}
			start = machine.enter(start, first)
		}
	}
	type state struct {
		name string
		at   []int
	}
	var names []string
	seen, sorts := map[string]bool{}, map[string]bool{}
	for queue := []state{{"", start}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		s.steps += len(from.at)
		if s.steps > maxSteps {
			return nil, errTooIntricate
		}
		for letter := range len(alphabet) {
			at := machine.step(from.at, letter)
			if len(at) == 0 || machine[at[0]].group != 0 || !add(seen, at) {
				continue
			}
			name := from.name + alphabet[letter:letter+1]
			queue = append(queue, state{name, at})
			if matched := machine.matched(at); len(matched) > 0 && matched[0] == 0 && add(sorts, matched) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// add reports whether the numbers were new to the set.
func add(set map[string]bool, numbers []int) bool {
	var id []byte
	for _, n := range numbers {
		id = binary.AppendUvarint(id, uint64(n))
	}
	if set[string(id)] {
		return false
	}
	set[string(id)] = true
	return true
}

// automaton is the places of all globs, group by group. Its state is a sorted
// list of the places that a name can have led to.
type automaton []place

// enter adds a place, and those that stars matching nothing lead to.
func (a automaton) enter(at []int, i int) []int {
	for ; a[i].star; i++ {
		at = append(at, i)
	}
	return append(at, i)
}

func (a automaton) step(at []int, letter int) []int {
	var next []int
	for _, i := range at {
		switch {
		case a[i].star:
			next = a.enter(next, i)
		case !a[i].end && a[i].takes[letter]:
			next = a.enter(next, i+1)
		}
	}
	slices.Sort(next)
	return a.settle(slices.Compact(next))
}

// settle forgets the rest of a group that has reached a final star, since it
// matches whatever follows. A long list of *word* then makes few states.
func (a automaton) settle(at []int) []int {
	kept := make([]int, 0, len(at))
	settled := -1
	for _, i := range at {
		switch group := a[i].group; {
		case group == settled:
		case a[i].star && a[i+1].end:
			for len(kept) > 0 && a[kept[len(kept)-1]].group == group {
				kept = kept[:len(kept)-1]
			}
			kept = append(kept, i, i+1)
			settled = group
		default:
			kept = append(kept, i)
		}
	}
	return kept
}

func (a automaton) matched(at []int) []int {
	var groups []int
	for _, i := range at {
		if a[i].end {
			groups = append(groups, a[i].group)
		}
	}
	return slices.Compact(groups)
}
