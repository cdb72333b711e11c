package scaleup

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// window is how many nodes with room are compared for one pod. kube-scheduler
// too looks at only some nodes of a large cluster, and takes them in turns.
const window = 48

// load is milli-CPU, memory, pods, storage and two extended resources.
type load [6]int64

const firstExtended = 4

func (l *load) holds(need *load) bool {
	return need[0] <= l[0] && need[1] <= l[1] && need[2] <= l[2] && need[3] <= l[3] && need[4] <= l[4] && need[5] <= l[5]
}

func (l *load) add(other *load, times int64) {
	for i := range l {
		l[i] += times * other[i]
	}
}

// share is the largest part of any resource that the need takes.
func (l *load) share(need *load) (most float64) {
	for i := range l {
		most = max(most, float64(need[i])/float64(max(1, l[i])))
	}
	return most
}

// bin is a node as plain arithmetic.
type bin struct {
	free load
	// perCPU and perByte are one over the allocatable amounts.
	perCPU, perByte float64
	host            *host
}

// arrange orders bins by their room alone, so that a search and a repack of the
// same nodes agree, and deals them out so that each window has some of every size.
func arrange(bins []bin) {
	slices.SortStableFunc(bins, func(a, b bin) int {
		return cmp.Or(slices.Compare(b.free[:], a.free[:]), cmp.Compare(a.perCPU, b.perCPU))
	})
	if len(bins) <= window {
		return
	}
	sorted, width := slices.Clone(bins), bits.Len(uint(len(bins)))
	bins = bins[:0]
	for i := range uint(1) << width {
		if at := int(bits.Reverse(i) >> (bits.UintSize - width)); at < len(sorted) {
			bins = append(bins, sorted[at])
		}
	}
}

// seating puts pods on bins one at a time, each on the best of a window.
type seating struct {
	bins []bin
	next int
	// steps counts the work done, in bins looked at.
	steps int
	// noise is zero for our own packing. Otherwise bins are scored as by
	// kube-scheduler, whose whole-number scores leave close calls to chance.
	noise uint64
	// siblings counts the pods of the same owner on each bin, if it is not nil,
	// and crowding is what each of them takes off the score.
	siblings []uint16
	crowding float64
}

// seat charges the need to a bin and returns its index, or -1.
func (s *seating) seat(need *load, admits func(*host) bool) int {
	best, least, compared, looked := -1, math.Inf(1), 0, 0
	for ; looked < len(s.bins) && (compared < window || best < 0); looked++ {
		i := s.next
		if s.next++; s.next == len(s.bins) {
			s.next = 0
		}
		if b := &s.bins[i]; b.free.holds(need) {
			compared++
			if badness := s.badness(i, need); badness < least && admits(b.host) {
				best, least = i, badness
			}
		}
	}
	if s.steps += looked + 4; best >= 0 {
		s.bins[best].free.add(need, -1)
	}
	return best
}

func (s *seating) badness(i int, need *load) float64 {
	b := &s.bins[i]
	cpu, memory := float64(b.free[0]-need[0])*b.perCPU, float64(b.free[1]-need[1])*b.perByte
	// The two sum to twice the smaller of the free shares.
	spare, skew := cpu+memory, math.Abs(cpu-memory)
	if s.noise == 0 {
		return skew - spare
	}
	// These are LeastAllocated and BalancedAllocation, with 1 for 100 points.
	badness := -spare/2 + (skew-math.Abs(float64(b.free[0])*b.perCPU-float64(b.free[1])*b.perByte))/4
	if s.siblings != nil {
		badness += s.crowding * float64(s.siblings[i])
	}
	s.noise = s.noise*6364136223846793005 | 1
	return badness + float64(int64(s.noise>>54))*(0.01/1024)
}
