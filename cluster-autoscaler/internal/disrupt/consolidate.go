package disrupt

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"ladder.local/cluster-autoscaler/internal/disrupt/saving"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// ConsolidationReason is that of the commands that cut the bill.
const ConsolidationReason ledger.Reason = "consolidation"

// idleInterval is the pause between surveys that only inform. The first comes after firstIdleSurvey, to keep a start quick.
const idleInterval, firstIdleSurvey = 10 * time.Minute, time.Minute

// longestLookAhead keeps a short window from ruling out a long move for ever.
const longestLookAhead = 15 * time.Minute

// Consolidation says when nodes are traded for fewer or cheaper ones.
type Consolidation struct {
	// Enabled is for the node groups that do not say.
	Enabled bool
	saving.Terms
	// EvictionCost is the price of an eviction, as a time of what the pod's requests cost.
	EvictionCost time.Duration
}

// lastSearch is what the next plan needs to know of the last survey.
type lastSearch struct {
	survey *Survey
	// next is when it is time to look for changes, and fingerprint what there was.
	next        time.Time
	fingerprint uint64
	// timed names the nodes whose timers run for consolidation's sake.
	timed []string
	// ripe is set if a move could have begun.
	ripe bool
}

// Nodes make way for cheaper ones, or for none, once that has been on offer for the unneeded time.
// That comes before the removal of idle nodes, whose pods would otherwise move twice.
func init() {
	register(reason{name: ConsolidationReason, rank: 15, motive: nodegroup.ForConsolidation, outlastsGrowth: true, propose: consolidate, replaces: keepsOrder})
}

func (r *run) consolidates(group *nodegroup.Group) bool {
	return ptr.Deref(group.Consolidate, r.Consolidation.Enabled)
}

// keepsOrder reports whether the operator lets cost decide between two offerings.
func keepsOrder(r *run, from, to *nodegroup.Offering) bool {
	return r.consolidates(from.Group()) && r.consolidates(to.Group()) && r.costDecides(from, to)
}

func (r *run) costDecides(from, to *nodegroup.Offering) bool {
	return saving.MarketOf(from) == saving.MarketOf(to) && !r.outranks(from, to)
}

func (r *run) outranks(a, b *nodegroup.Offering) bool {
	return r.prefers(a, b) || a.Group() == b.Group() && a.Rank < b.Rank
}

func consolidate(r *run, why *reason) {
	last := &r.plan.Memory.search
	*last = r.in.Memory.search
	acting := slices.ContainsFunc(r.in.Fleet.Groups, r.consolidates)
	if last.next.IsZero() && !acting {
		last.next = r.in.Now.Add(firstIdleSurvey)
	}
	if !acting {
		last.timed = nil
	}
	r.runTimers(last.timed)
	ripe := slices.ContainsFunc(last.timed, func(name string) bool { return r.isRipe(why, r.in.Fleet.Node(name)) })
	switch {
	case len(r.in.Standing.Replacements)+len(r.plan.Replacements()) > 0 && acting:
		// Whatever becomes of the replacement, the next survey follows at once.
		last.next = r.in.Now
	case r.isGrowing() && acting, r.isHurried():
	case !r.in.Now.Before(last.next) || ripe && !last.ripe:
		last.next = r.in.Now.Add(r.surveyInterval(acting))
		last.ripe = ripe
		r.look(why, acting)
	}
	r.plan.Survey = last.survey
}

// runTimers starts or keeps the timers of the nodes that are still there.
func (r *run) runTimers(names []string) {
	clear(r.plan.Memory.Unneeded)
	for _, name := range names {
		if node := r.in.Fleet.Node(name); node == nil || node.Offering == nil || node.Going() {
			continue
		}
		since, running := r.in.Memory.Unneeded[name]
		if !running {
			since = r.in.Now
		}
		r.plan.Memory.Unneeded[name] = since
	}
}

// isRipe reports whether a move of the node may begin now. It accepts nil.
func (r *run) isRipe(why *reason, node *nodegroup.Node) bool {
	if node == nil || node.Offering == nil || node.Instance == nil || r.Drains == 0 || r.Parallelism == 0 {
		return false
	}
	since, running := r.plan.Memory.Unneeded[node.Name]
	return running && r.in.Now.Sub(since) >= node.Offering.CloudGroup.Options.UnneededTime && r.postponement(why, node) == ""
}

// postponement says what keeps a move of the node from beginning, its timer aside.
func (r *run) postponement(why *reason, node *nodegroup.Node) string {
	if allowed := r.allowance(why.motive, node.Offering.CloudGroup); allowed.most == 0 {
		return allowed.why
	}
	if wait := r.refusalPause(why, node); wait != "" {
		return wait
	}
	// One machine may have a protection of its own. Two show that a move would most likely buy and evict for nothing.
	if r.survivors[node.Offering.CloudGroup] >= 2 {
		return "the cloud has lately failed to end several machines of its group"
	}
	if r.coolingDown(node.Offering.Group()) {
		return r.longestPauseOf(node.Offering.Group())
	}
	_, delay := r.delay(why, node)
	return delay
}

func (r *run) countSurvivors() {
	r.survivors = map[*nodegroup.CloudGroup]int{}
	for name, setback := range r.in.Standing.Setbacks {
		node := r.in.Fleet.Node(name)
		if setback.Survived && r.in.Now.Sub(setback.At) < failureMemory && node != nil && node.Offering != nil {
			r.survivors[node.Offering.CloudGroup]++
		}
	}
}

// outlivesWindow reports whether a budget would close before the move is likely to be over.
func (r *run) outlivesWindow(why *reason, move *saving.Move) bool {
	for ahead := time.Duration(0); ahead <= min(move.Takes, longestLookAhead); ahead += time.Minute {
		closes := func(source *saving.Source) bool {
			return r.allowanceAt(why.motive, source.Node.Offering.CloudGroup, r.in.Now.Add(ahead)).most == 0
		}
		if slices.ContainsFunc(move.Sources, closes) {
			return true
		}
	}
	return false
}

// isGrowing reports whether nodes are on their way. A search would not count on them, and would hold up the loop that waits for them.
func (r *run) isGrowing() bool {
	for _, launch := range r.in.Up.Launches {
		if !launch.Offering.Backoff.OnTrial(r.in.Now) && !r.in.Rehearsal {
			return true
		}
	}
	return slices.ContainsFunc(r.in.Fleet.Offerings, func(o *nodegroup.Offering) bool {
		return !o.Backoff.OnTrial(r.in.Now) && o.Upcoming()+nodegroup.Count(o.Nodes).Starting > 0
	})
}

// surveyInterval lets a move be seen twice before its timer runs out.
func (r *run) surveyInterval(acting bool) time.Duration {
	interval := idleInterval
	for _, cloudGroup := range r.in.Fleet.CloudGroups {
		if acting && r.consolidates(cloudGroup.Group) {
			interval = min(interval, cloudGroup.Options.UnneededTime/2)
		}
	}
	return interval
}

// look surveys the cluster, unless it is as it was, and begins a move whose timers have run out.
func (r *run) look(why *reason, acting bool) {
	last := &r.plan.Memory.search
	var leaving []string
	if acting && last.survey != nil {
		leaving = slices.DeleteFunc(last.survey.removed(), func(name string) bool { return r.in.Fleet.Node(name) == nil })
	}
	s := r.newSurveyor(acting, leaving)
	fingerprint := s.fingerprint(why)
	if fingerprint == last.fingerprint {
		return
	}
	w := s.findWay()
	if w.hurried && w.first == nil {
		last.next = r.in.Now
		return
	}
	last.fingerprint = fingerprint
	last.survey = w.Survey
	if !acting {
		return
	}
	last.timed = slices.Concat(w.Steered, w.removed())
	r.runTimers(last.timed)
	mustWait := func(source *saving.Source) bool { return !r.isRipe(why, source.Node) || s.short.Has(source.Node) }
	first := w.first
	if first != nil && slices.ContainsFunc(first.Sources, mustWait) {
		first = r.newSurveyor(acting, w.removed()).bestWithout(mustWait)
	}
	if first == nil || r.outlivesWindow(why, first) {
		return
	}
	var old []*nodegroup.Node
	for _, source := range first.Sources {
		old = append(old, source.Node)
		r.keep(source.Node, AwaitingTurn, "its consolidation begins")
	}
	r.open(why, old, additionsOf(first))
	r.consolidating = true
	r.reserveSpares(first)
	if !r.in.Rehearsal {
		last.fingerprint = 0
	}
}

// reserveSpares keeps the empty nodes that a move counts on. Later plans replay the move to find them.
func (r *run) reserveSpares(move *saving.Move) {
	for _, landing := range move.Landings {
		if node := r.in.Fleet.Node(landing.To.Name()); node != nil && r.isEmpty(node) {
			r.reserve(node)
		}
	}
}

// fingerprint is the same as long as a survey would come to the same result.
func (s *surveyor) fingerprint(why *reason) uint64 {
	r, sum := s.run, fnv.New64a()
	fmt.Fprint(sum, s.acting, s.setting.Width)
	for _, host := range s.setting.Hosts {
		used := host.Requested()
		fmt.Fprint(sum, host.Name(), used.MilliCPU, used.Memory, len(host.Pods()))
	}
	for _, source := range slices.Concat(s.sources, s.finishing) {
		fmt.Fprint(sum, source.Node.Name, r.isRipe(why, source.Node), s.short.Has(source.Node), source.Node.Labels, len(source.Node.Spec.Taints))
		for _, pod := range source.Pods {
			fmt.Fprint(sum, pod.UID)
		}
		for _, to := range source.Targets {
			fmt.Fprint(sum, to.ID)
		}
	}
	for _, blocker := range s.blockers {
		fmt.Fprint(sum, blocker)
	}
	for _, o := range r.in.Fleet.Offerings {
		fmt.Fprint(sum, o.ID, o.Price, r.headroom(o))
	}
	fmt.Fprint(sum, slices.Sorted(maps.Keys(r.in.Standing.Draining)))
	return sum.Sum64()
}

// explainTimers corrects why a node stays, where that is only consolidation's timer.
func (r *run) explainTimers() {
	if r.plan.Survey == nil {
		return
	}
	explain := func(names []string, why func(*nodegroup.Node) string) {
		for _, name := range names {
			node := r.in.Fleet.Node(name)
			_, running := r.plan.Memory.Unneeded[name]
			if kept, stays := r.kept[node]; stays && running && slices.Contains([]Hold{Busy, NoPlace, AwaitsRecheck}, kept.Hold) {
				r.keep(node, UnneededRecent, "%s", why(node))
			}
		}
	}
	explain(r.plan.Survey.removed(), func(node *nodegroup.Node) string {
		return "it is to be consolidated, but " + cmp.Or(r.postponement(reasonNamed(ConsolidationReason), node), "waits for --scale-down-unneeded-time or for its turn")
	})
	explain(r.plan.Survey.Steered, func(*nodegroup.Node) string {
		return "the cluster could do without it, so new pods are steered away while its own finish"
	})
}
