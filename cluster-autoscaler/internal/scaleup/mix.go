package scaleup

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// samplePods is the most pods that a search starts on. A larger batch is
	// thinned to that, and the result is scaled up and searched further.
	samplePods = 400
	// These bound a search beside its steps.
	movesAPod, mostMoves, mostRepairs, pureStarts = 200, 60_000, 40, 6
	// leeway is how much dearer a mix may be and still be moved to, at first.
	leeway = 0.015
)

// mix counts nodes, by machine.
type mix []int

func (m mix) times(n, per int) mix {
	scaled := make(mix, len(m))
	for i, count := range m {
		scaled[i] = count * n / per
	}
	return scaled
}

func (m mix) hash() (sum uint64) {
	for _, count := range m {
		sum = (sum^sum>>29)*0x9e3779b97f4a7c15 + uint64(count) + 1
	}
	return sum
}

// search looks for the mix that costs least, top-ups included.
type search struct {
	*forecast
	machines []*machine
	// fixed are the nodes that come whatever the mix.
	fixed []bin
	// allowed says whether the limits have room for a mix.
	allowed func(mix) bool
	// lacking is what the pods need beyond the fixed nodes.
	lacking load
}

// cheapest returns the best mix that it finds in about so many steps, or nil.
func (s *search) cheapest(ctx context.Context, from mix, steps int) mix {
	every := (len(s.guests) + samplePods - 1) / samplePods
	if every <= 1 {
		return s.improve(ctx, append(s.starts(), from), steps)
	}
	sample := &search{
		forecast: newForecast(thin(s.guests, every), s.zones), machines: s.machines, fixed: thin(s.fixed, every),
		allowed: func(m mix) bool { return s.allowed(m.times(every, 1)) },
	}
	starts := []mix{from}
	if found := sample.improve(ctx, append(sample.starts(), from.times(1, every)), steps); found != nil {
		starts = []mix{found.times(every, 1), from}
	}
	return s.improve(ctx, starts, steps)
}

func thin[T any](all []T, every int) (some []T) {
	for i := every / 2; i < len(all); i += every {
		some = append(some, all[i])
	}
	return some
}

// starts are no nodes at all, and the cheapest mixes of one machine.
func (s *search) starts() []mix {
	s.sumUp()
	var pure []mix
	for i, m := range s.machines {
		if n := m.free.share(&s.lacking); n <= float64(len(s.guests)) {
			pure = append(pure, make(mix, len(s.machines)))
			pure[len(pure)-1][i] = int(n)
		}
	}
	rate := func(m mix) float64 {
		only := s.machines[slices.Index(m, slices.Max(m))]
		return only.cost * only.free.share(&s.lacking)
	}
	slices.SortStableFunc(pure, func(a, b mix) int { return cmp.Compare(rate(a), rate(b)) })
	return append(pure[:min(len(pure), pureStarts)], make(mix, len(s.machines)))
}

func (s *search) sumUp() {
	s.lacking = load{}
	for _, g := range s.guests {
		if s.provides(g) {
			s.lacking.add(g.need, 1)
		}
	}
	for _, b := range s.fixed {
		s.lacking.add(&b.free, -1)
	}
}

// provides reports whether the mix has any bearing on the pod.
func (s *search) provides(g *guest) bool {
	return slices.ContainsFunc(s.machines, func(m *machine) bool { return g.admits(m.host) })
}

// improve walks from the best of the starts by random moves. It accepts slightly
// dearer mixes, less and less so, to get out of local minima.
func (s *search) improve(ctx context.Context, starts []mix, steps int) (best mix) {
	s.sumUp()
	least := math.Inf(1)
	for _, start := range starts {
		if m := s.complete(start, steps); m != nil {
			if cost := s.cost(m, least); cost < least {
				best, least = m, cost
			}
		}
	}
	if best == nil {
		return nil
	}
	dice, seen := rand.New(rand.NewPCG(1, 2)), map[uint64]bool{best.hash(): true}
	current, cost, next := slices.Clone(best), least, make(mix, len(best))
	moves := min(mostMoves, movesAPod*len(s.guests))
	for move := 0; move < moves && s.steps < steps && ctx.Err() == nil; move++ {
		limit := min(cost*(1+leeway/2), least*(1+leeway*(1-max(float64(move)/float64(moves), float64(s.steps)/float64(steps)))))
		copy(next, current)
		if !s.move(dice, next, limit) || seen[next.hash()] {
			continue
		}
		seen[next.hash()] = true
		bins := s.binsOf(next)
		if slices.ContainsFunc(s.unpacked(bins), s.provides) {
			continue
		}
		price := s.price(next)
		if total := price + s.topUp(bins, limit-price); total < limit && s.allowed(next) {
			if current, next, cost = next, current, total; cost < least {
				best, least = slices.Clone(current), cost
			}
		}
	}
	return best
}

// move takes some nodes out and puts others in. It reports false if sums alone
// show that the result cannot cost less than the limit.
func (s *search) move(dice *rand.Rand, m mix, limit float64) bool {
	s.steps += 2 * len(m)
	// A machine in use is drawn as often as any other that is in use.
	inUse := func() int {
		at, found := dice.IntN(len(m)), 0
		for i, n := range m {
			if n > 0 {
				if found++; dice.IntN(found) == 0 {
					at = i
				}
			}
		}
		return at
	}
	for range 1 + dice.IntN(3) {
		i := inUse()
		m[i] -= min(m[i], 1+dice.IntN(1+m[i]>>dice.IntN(6)))
	}
	var room load
	for i, n := range m {
		room.add(&s.machines[i].free, int64(n))
	}
	price := s.price(m)
	// The scheduler needs some slack, so a move may spend all that it has saved.
	spend := price + (limit-price)*min(1, 1.5*dice.Float64())
	for range 3 {
		i := dice.IntN(len(m))
		if dice.IntN(3) == 0 {
			i = inUse()
		}
		n := int(min(float64(len(s.guests)), max(0, spend-price)/s.machines[i].cost))
		if n > 1 && dice.IntN(2) == 0 {
			n = 1 + dice.IntN(n)
		}
		m[i], price = m[i]+n, price+float64(n)*s.machines[i].cost
		room.add(&s.machines[i].free, int64(n))
	}
	return price < limit && room.holds(&s.lacking)
}

func (s *search) price(m mix) (sum float64) {
	for i, n := range m {
		sum += float64(n) * s.machines[i].cost
	}
	return sum
}

func (s *search) cost(m mix, limit float64) float64 {
	price := s.price(m)
	return price + s.topUp(s.binsOf(m), limit-price)
}

func (s *search) binsOf(m mix) []bin {
	bins := slices.Clone(s.fixed)
	for i, n := range m {
		for range n {
			bins = append(bins, s.machines[i].bin)
		}
	}
	arrange(bins)
	s.steps += 16 * len(bins)
	return bins
}

// complete adds nodes until every pod is packed. It returns nil if it cannot.
func (s *search) complete(m mix, steps int) mix {
	if m = slices.Clone(m); !s.allowed(m) {
		return nil
	}
	full := make([]bool, len(m))
	for range mostRepairs {
		left := slices.DeleteFunc(s.unpacked(s.binsOf(m)), func(g *guest) bool { return !s.provides(g) })
		if len(left) == 0 {
			return m
		}
		i, n := s.bestFor(left, full)
		if i < 0 || s.steps > steps {
			break
		}
		if m[i] += n; !s.allowed(m) {
			m[i], full[i] = m[i]-n, true
		}
	}
	return nil
}

// bestFor finds the machine that holds the most of the pods' worth for its cost,
// and how many of it would take about half of them.
func (s *search) bestFor(left []*guest, full []bool) (best, n int) {
	best, most := -1, 0.0
	for i, m := range s.machines {
		free, held, all := m.free, 0.0, 0.0
		for _, g := range left {
			if !g.admits(m.host) {
				continue
			}
			if all += g.worth; free.holds(g.need) {
				free.add(g.need, -1)
				held += g.worth
			}
		}
		if !full[i] && held/m.cost > most {
			best, most, n = i, held/m.cost, max(1, int(all/held/2))
		}
	}
	s.steps += len(s.machines) * len(left)
	return best, n
}
