package disrupt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/disrupt/replay"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	"ladder.local/cluster-autoscaler/internal/sorting"
)

const (
	// drainPatience is how long ready new nodes wait for the old one's turn.
	drainPatience = 30 * time.Minute
	// drainAllowance is added to that for each further drain that has to wait for another.
	drainAllowance = 3 * time.Minute
	// mostSlack is how many nodes more than a tight packing needs are tried, since the scheduler spreads pods.
	mostSlack = 2
	// mostRoom is the headroom past which more of it is not expected to change a verdict.
	mostRoom = 32
)

// route is a way to replace a node.
type route struct {
	offering *nodegroup.Offering
	nodes    int
}

func (w route) cost() int64 { return int64(w.nodes) * w.offering.Price.Micros }

// targets are the offerings that may replace the nodes of another.
type targets struct {
	offerings []*nodegroup.Offering
	// summary has the reason, and their prices and headroom. A node that could
	// not be replaced is worth another try once this changes.
	summary string
}

// irreplaceable is a node that was tried in vain, as it was then.
type irreplaceable struct {
	node    *cluster.Node
	targets string
	until   time.Time
	// obstacle is empty unless the reason has one to tell.
	obstacle obstacle
}

// obstacle is why a node cannot be replaced.
type obstacle struct {
	why string
	// stops is set if the operator has to act.
	stops bool
}

// attempt tries to replace a node with some offerings. It reports whether it has dealt with the node.
type attempt func(why *reason, node *nodegroup.Node, load podrules.Load, offerings []*nodegroup.Offering) (bool, obstacle)

// replaceOne begins to replace the first of the nodes that can be.
func (r *run) replaceOne(why *reason, nodes []*nodegroup.Node) {
	busy := r.busyGroups()
	nodes = slices.DeleteFunc(nodes, func(node *nodegroup.Node) bool { return node.Phase != nodegroup.Ready || r.due[node] != nil })
	mayBegin := func(node *nodegroup.Node, t *targets) bool {
		return r.refusalPause(why, node) == "" && len(t.offerings) > 0 && busy[node.Offering.Group()] < r.Climb.PerGroup
	}
	r.tryInTurn(why, nodes, mayBegin, r.replace)
}

// tryInTurn stops at the first node that an attempt deals with. It tries only so many
// in one plan, and remembers those that it has tried, so that an idle loop stays cheap.
func (r *run) tryInTurn(why *reason, nodes []*nodegroup.Node, mayBegin func(*nodegroup.Node, *targets) bool, try attempt) {
	if r.Drains == 0 || r.consolidating {
		return
	}
	byOffering := map[*nodegroup.Offering]*targets{}
	var untried, tried []*nodegroup.Node
	for _, node := range nodes {
		if r.claimed[node] || !r.eligible(node) {
			continue
		}
		if byOffering[node.Offering] == nil {
			byOffering[node.Offering] = r.targetsFor(why, node.Offering)
		}
		targets, last := byOffering[node.Offering], r.in.Memory.irreplaceable[node.Name]
		unchanged := last.node == node.Node && last.targets == targets.summary
		if unchanged {
			r.plan.Memory.irreplaceable[node.Name] = last
		}
		switch {
		case !mayBegin(node, targets):
		case !unchanged:
			untried = append(untried, node)
		case !r.in.Now.Before(last.until):
			tried = append(tried, node)
		}
	}
	slices.SortStableFunc(tried, func(a, b *nodegroup.Node) int {
		return r.in.Memory.irreplaceable[a.Name].until.Compare(r.in.Memory.irreplaceable[b.Name].until)
	})
	tries := 0
	for _, node := range slices.Concat(untried, tried) {
		load, possible := r.mayReplace(why, node)
		if !possible {
			continue
		}
		targets := byOffering[node.Offering]
		done, obstacle := try(why, node, load, targets.offerings)
		if done {
			delete(r.plan.Memory.irreplaceable, node.Name)
			return
		}
		r.plan.Memory.irreplaceable[node.Name] = irreplaceable{node.Node, targets.summary, r.in.Now.Add(r.Recheck), obstacle}
		tries++
		if tries >= 2*r.Parallelism || r.isHurried() {
			return
		}
	}
}

// busyGroups counts, for each node group, its nodes that are being removed or replaced.
func (r *run) busyGroups() map[*nodegroup.Group]int {
	names := map[string]bool{}
	busy := map[*nodegroup.Group]int{}
	for _, command := range slices.Concat(r.in.Standing.Replacements, r.plan.Replacements()) {
		old := command.Remove[0].Node
		names[old.Name] = true
		if old.Offering == nil || slices.Contains(r.plan.Closed, command.ID) {
			continue
		}
		if offering := r.in.Fleet.Offering(old.Offering.ID); offering != nil {
			busy[offering.Group()]++
		}
	}
	for name := range r.in.Standing.Draining {
		node := r.in.Fleet.Node(name)
		if node != nil && node.Offering != nil && node.Phase != nodegroup.Leaving && !names[name] {
			busy[node.Offering.Group()]++
		}
	}
	return busy
}

// allows reports whether the reason wants nodes of one offering replaced with those of another.
func (r *run) allows(why *reason, from, to *nodegroup.Offering) bool {
	return to.Ranked() && !from.CloudGroup.Options.ZeroOrMax && !to.CloudGroup.Options.ZeroOrMax && why.replaces(r, from, to)
}

func (r *run) targetsFor(why *reason, from *nodegroup.Offering) *targets {
	t := &targets{summary: string(why.name)}
	for _, to := range r.in.Fleet.Offerings {
		if !r.allows(why, from, to) || !r.isOpen(to) {
			continue
		}
		t.offerings = append(t.offerings, to)
		t.summary += fmt.Sprint(" ", to.ID, " ", to.Price.Micros, " ", r.headroom(to))
	}
	return t
}

// isOpen reports whether a replacement may launch nodes of the offering.
func (r *run) isOpen(o *nodegroup.Offering) bool {
	paused := r.in.Now.Before(r.plan.Memory.pauses[o.ID].until)
	return !paused && !o.Reclaiming && !r.isHalted(o.CloudGroup) && o.CloudGroup.Origin != cloud.Proposed && scaleup.ClosedBy(o, r.in.Now) == ""
}

// headroom counts the new nodes that the maxima allow, up to mostRoom.
func (r *run) headroom(o *nodegroup.Offering) (room int) {
	for room < mostRoom && scaleup.NoRoom(r.limits.Cost(o), room+1) == "" {
		room++
	}
	return room
}

// mayReplace makes the cheap checks, whose outcome is not remembered.
func (r *run) mayReplace(why *reason, node *nodegroup.Node) (podrules.Load, bool) {
	// A node that is to take other nodes' pods is sized once it has them.
	if len(r.mover().guests[r.mover().sim.Node(node.Name)]) > 0 {
		return podrules.Load{}, false
	}
	if hold, delay := r.delay(why, node); delay != "" {
		r.keepIfDue(node, hold, delay)
		return podrules.Load{}, false
	}
	if allowed := r.allowance(why.motive, node.Offering.CloudGroup); allowed.most == 0 {
		r.keepIfDue(node, AwaitingTurn, allowed.why)
		return podrules.Load{}, false
	}
	load := r.load(node)
	if load.Obstacle() != "" {
		r.keep(node, Blocked, "%s", load.Obstacle())
		return load, false
	}
	return load, !r.blocked(node, load)
}

// replace is the attempt for a node that may as well stay.
func (r *run) replace(why *reason, node *nodegroup.Node, load podrules.Load, offerings []*nodegroup.Offering) (bool, obstacle) {
	routes := r.routes(node, load.Movable, offerings)
	if len(routes) == 0 {
		return false, obstacle{}
	}
	// Pods that fit on the nodes that there are need no launch.
	trial := r.trialWithWishes(node, load)
	earlier := r.kept[node]
	if trial.Run(nil).Misfit == nil {
		if v := r.vacate(node, load); v != nil {
			r.start(why, v)
			return true, obstacle{}
		}
	}
	r.kept[node] = earlier

	noHeadroom := ""
	for _, tight := range routes {
		w, outcome := r.withSlack(tight, trial)
		if outcome.Unhappy {
			r.keep(node, NoPlace, "it is not replaced, since %s", podrules.Describe(outcome.Misfit.Pod, outcome.Why))
		}
		if outcome.Misfit != nil {
			continue
		}
		if why.worthwhile != nil && !why.worthwhile(node.Offering, w) || r.crowds(node, w) {
			continue
		}
		limit := r.limitOn(node, w)
		if limit == "" {
			r.open(why, []*nodegroup.Node{node}, []marks.Addition{{Offering: w.offering.ID, Nodes: w.nodes}})
			return true, obstacle{}
		}
		noHeadroom = cmp.Or(noHeadroom, fmt.Sprintf("%s: %s", w.offering, limit))
	}
	if noHeadroom != "" {
		r.tell(ledger.ReplacementBlocked, nil, "Nodes of %s stay, since there is no headroom to replace them with %s", node.Offering, noHeadroom)
	}
	return false, obstacle{}
}

// crowds reports whether a route would take a spot pool past its cap.
func (r *run) crowds(node *nodegroup.Node, w route) bool {
	return r.spread.Crowds([]*nodegroup.Offering{node.Offering}, slices.Repeat([]*nodegroup.Offering{w.offering}, w.nodes))
}

// trialWithWishes replays a node's drain, which must leave every preference as well met as it is.
func (r *run) trialWithWishes(node *nodegroup.Node, load podrules.Load) *replay.Trial {
	sources := []*replay.Source{r.sourceOf(node, load.Movable)}
	trial := &replay.Trial{Sim: r.mover().sim, Hosts: r.hostsBeside(node), Sources: sources, Width: 1, Plays: replay.Plays(len(load.Movable))}
	trial.Wishes = replay.NewWishes(trial.Sim, sources, replay.Bystanders(trial.Hosts))
	return trial
}

// withSlack adds nodes to a route until the replay goes well, or else returns how the last one went.
func (r *run) withSlack(w route, trial *replay.Trial) (_ route, outcome replay.Outcome) {
	template := trial.Sim.NewTemplate(w.offering.Template)
	var fresh []*fit.Node
	for len(fresh) < w.nodes+mostSlack {
		fresh = append(fresh, template.Copy("new:"+w.offering.ID+":", len(fresh)))
		if len(fresh) < w.nodes {
			continue
		}
		outcome = trial.Run(fresh)
		if outcome.Misfit == nil {
			break
		}
	}
	return route{w.offering, len(fresh)}, outcome
}

// routes asks the solver how many new nodes of each offering would hold the node's pods. The best comes first.
func (r *run) routes(node *nodegroup.Node, pods []*v1.Pod, offerings []*nodegroup.Offering) (routes []route) {
	sim := r.mover().sim
	defer sim.Revert(sim.Mark())
	demand := scaleup.Demand{Virtual: true, AllOrNothing: true}
	for _, pod := range r.mover().evict(node, pods) {
		demand.Pods = append(demand.Pods, pod.Pod)
	}
	sizing := scaleup.Sizing{Sim: sim, Fleet: r.in.Fleet, Limits: r.limits, Now: r.in.Now, Launches: r.in.Up.Launches}
	for _, offering := range offerings {
		if expander.Accelerated(offering) && !r.mayAccelerate(node) {
			continue
		}
		if n := r.Solver.NodesFor(r.ctx, demand, offering, sizing); n > 0 {
			routes = append(routes, route{offering, n})
		}
	}
	slices.SortStableFunc(routes, func(a, b route) int { return compareRoutes(a, b, node) })
	return routes
}

// mayAccelerate reports whether a node's successors may have accelerators: it has some itself, or a pod asks for a device.
func (r *run) mayAccelerate(node *nodegroup.Node) bool {
	asksForDevice := func(pod *fit.Pod) bool { return pod.AsksForDevices() && !cluster.ComesWithNode(pod.Pod) }
	hasSome := node.Offering.Template != nil && expander.Accelerated(node.Offering)
	return hasSome || slices.ContainsFunc(r.mover().sim.Node(node.Name).Residents(), asksForDevice)
}

// compareRoutes follows the group's own order, then keeps to the zone, then saves.
func compareRoutes(a, b route, node *nodegroup.Node) int {
	x, y := a.offering, b.offering
	group, zone := node.Offering.Group(), node.Labels[v1.LabelTopologyZone]
	return cmp.Or(
		sorting.TrueFirst(x.Group() == group, y.Group() == group), cmp.Compare(x.Rank, y.Rank), sorting.TrueFirst(x.Whole == nil, y.Whole == nil), sorting.TrueFirst(x.Zone == zone, y.Zone == zone),
		sorting.TrueFirst(x.Price.Known, y.Price.Known), cmp.Compare(a.cost(), b.cost()),
		cmp.Compare(int64(a.nodes)*x.MilliCPU, int64(b.nodes)*y.MilliCPU), cmp.Compare(x.Size(), y.Size()))
}

// limitOn names a maximum that the new nodes would cross, or a minimum that is crossed once the old one has gone too.
func (r *run) limitOn(node *nodegroup.Node, w route) string {
	if cause := scaleup.NoRoom(r.limits.Cost(w.offering), w.nodes); cause != "" {
		return string(cause)
	}
	if shortfall := r.limits.UndercutAfter(node, w.offering, w.nodes); shortfall != nil {
		return shortfall.Error()
	}
	return ""
}

// open adds a command that launches some nodes, or none, and then drains others.
func (r *run) open(why *reason, old []*nodegroup.Node, adds []marks.Addition) {
	command := r.newCommand(why, old[0])
	command.Add = adds
	for _, node := range old {
		command.Remove = append(command.Remove, &ledger.Removal{Node: node})
		r.claim(node)
	}
	for _, removal := range command.Remove {
		removal.Why = r.whyReplaced(command)
	}
	for _, add := range adds {
		r.limits.Cost(r.in.Fleet.Offering(add.Offering)).Add(add.Nodes)
	}
	waves := (len(old) - 1) / r.width(why.motive, old[0].Offering.CloudGroup)
	command.Deadline = r.deadlineOf(command).Add(time.Duration(waves) * drainAllowance)
	if !r.in.Rehearsal {
		r.tell(ledger.ReplacementStarted, command, "Replacing %s of %s with %s%s", command.Subject(), old[0].Offering, Describe(adds, r.in.Fleet), r.since(command))
	}
}

// deadlineOf is for a command of one old node.
func (r *run) deadlineOf(command *ledger.Command) time.Time {
	var provisionTime time.Duration
	for _, add := range command.Add {
		provisionTime = max(provisionTime, r.in.Fleet.Offering(add.Offering).CloudGroup.Options.ProvisionTime)
	}
	return command.Began.Add(provisionTime + drainPatience)
}

func (r *run) whyReplaced(command *ledger.Command) string {
	fleet := r.in.Fleet
	if len(command.Remove) == 1 {
		return "it is replaced with " + Describe(command.Add, fleet) + r.since(command)
	}
	return fmt.Sprintf("it is one of %d nodes that are replaced with %s", len(command.Remove), Describe(command.Add, fleet))
}

// Describe words what takes the place of some nodes.
func Describe(adds []marks.Addition, fleet *nodegroup.Fleet) string {
	var parts []string
	for _, add := range adds {
		parts = append(parts, fmt.Sprintf("%d of %s", add.Nodes, fleet.Offering(add.Offering)))
	}
	return cmp.Or(strings.Join(parts, " and "), "the free room of other nodes")
}
