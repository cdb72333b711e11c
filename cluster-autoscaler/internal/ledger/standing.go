package ledger

import (
	"errors"
	"maps"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

const (
	// cameBackTime is how long a node is not drained again after a pod came back to it.
	// The scheduler likes an emptied node, so the pod would be evicted for ever.
	cameBackTime = 24 * time.Hour
	// shortestSetback keeps a removal that fails at once from being tried in every loop.
	shortestSetback = 10 * time.Second
	// pastLifetime is how long the past of a node group is kept after the group has gone.
	pastLifetime = 24 * time.Hour
)

var errStillRunning = errors.New("the instance is still running")

// Standing is what the planners need to know beyond the fleet.
type Standing struct {
	// Replacements are those in progress, oldest first.
	Replacements []*Command
	// Draining has, by node name, when each removal began that is running or has lately worked.
	Draining map[string]time.Time
	// Removals counts those that are running, and Drains those of them with pods.
	Removals, Drains int
	Past
}

// Past is what has happened lately.
type Past struct {
	// Added, Deleted and Failed have, by node group name, the last scale-up that has
	// brought a node or still may, the last removal, and the last failed removal.
	Added, Deleted, Failed map[string]time.Time
	// Setbacks are by node name.
	Setbacks map[string]Setback
}

// Setback is a node's last failed removal.
type Setback struct {
	At time.Time
	// Pause is how long the node is left alone. It doubles with each failure.
	Pause time.Duration
	// CameBack is set if a pod that tolerates the deletion taint came back during the drain.
	CameBack bool
	// Survived is set if the node was drained, and the cloud did not end its machine.
	Survived bool
}

func newPast() Past {
	return Past{Added: map[string]time.Time{}, Deleted: map[string]time.Time{}, Failed: map[string]time.Time{}, Setbacks: map[string]Setback{}}
}

func (p Past) grew(group string, at time.Time) {
	if at.After(p.Added[group]) {
		p.Added[group] = at
	}
}

// update forgets what no longer matters. With byNodes, a group's youngest node tells when it
// last grew, as nothing else does after a restart or in a dry run.
func (p Past) update(fleet *nodegroup.Fleet, byNodes bool, now time.Time) {
	maps.DeleteFunc(p.Setbacks, func(name string, s Setback) bool { return fleet.Node(name) == nil || now.Sub(s.At) > cameBackTime })
	for _, times := range []map[string]time.Time{p.Added, p.Deleted, p.Failed} {
		maps.DeleteFunc(times, func(name string, at time.Time) bool {
			return now.Sub(at) > pastLifetime && !slices.ContainsFunc(fleet.Groups, func(g *nodegroup.Group) bool { return g.Name == name })
		})
	}
	if !byNodes {
		return
	}
	for _, node := range fleet.Nodes {
		if node.Offering != nil {
			p.grew(node.Offering.Group().Name, node.CreationTimestamp.Time)
		}
	}
}

func (l *Ledger) setBack(node *nodegroup.Node, err error, now time.Time) {
	first := max(l.settings.FirstSetback, shortestSetback)
	pause := max(first, min(2*l.past.Setbacks[node.Name].Pause, l.settings.Backoff.Max))
	l.past.Setbacks[node.Name] = Setback{At: now, Pause: pause, CameBack: errors.Is(err, ErrCameBack), Survived: errors.Is(err, errStillRunning)}
	l.past.Failed[node.Offering.Group().Name] = now
}

// Standing returns a copy, which stays as it is. fleet is the one last reconciled.
func (l *Ledger) Standing(fleet *nodegroup.Fleet) Standing {
	s := Standing{
		Replacements: l.Replacements(), Draining: map[string]time.Time{},
		Past: Past{maps.Clone(l.past.Added), maps.Clone(l.past.Deleted), maps.Clone(l.past.Failed), maps.Clone(l.past.Setbacks)},
	}
	for name, d := range l.departures {
		if d.state < nodegroup.Draining {
			continue
		}
		s.Draining[name] = d.began
		if d.state == nodegroup.Gone {
			continue
		}
		s.Removals++
		if !d.Empty() {
			s.Drains++
		}
	}
	for _, cloudGroup := range fleet.CloudGroups {
		g := l.groups[cloudGroup.ID]
		// A retry counts only once it has brought a node, since an outage may last for days.
		for _, u := range g.units {
			if u.ours && !u.retry && u.command == "" && u.coming() {
				s.grew(cloudGroup.Group.Name, u.began)
			}
		}
		for _, e := range g.entries {
			if e.Kind == Launch && e.state != refused && e.Record == nil && !e.units[0].retry {
				s.grew(cloudGroup.Group.Name, e.placed)
			}
		}
	}
	return s
}
