package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

var (
	errNoStock = &cloud.Failure{Code: "stock-out", OutOfResource: true}
	errTimeout = errors.New("the call timed out")
)

type machine struct {
	cloud.Instance
	name string
	// unseen is set if its termination was sent before it had a node. The docs name that race.
	unseen bool
	image  image
}

func (g *group) machine(id string) *machine {
	i := slices.IndexFunc(g.machines, func(m *machine) bool { return m.ID == id })
	if i < 0 {
		return nil
	}
	return g.machines[i]
}

func (g *group) size() cloud.Size {
	size := cloud.Size{Target: g.target}
	for _, m := range g.machines {
		instance := m.Instance
		if m.image != g.image {
			instance.Drift = fmt.Sprintf("has image %d, and %s image %d", m.image.version, g.id, g.image.version)
		}
		size.Instances = append(size.Instances, instance)
	}
	return size
}

func (g *group) soldOut() bool { return g.stock == 0 || g.ailment == outOfStock }

func (g *group) newMachine() *machine {
	g.serial++
	name := fmt.Sprint(g.id, "-", g.serial)
	m := &machine{Instance: cloud.Instance{ID: "sim://" + name, State: cloud.Creating}, name: name, image: g.image}
	g.machines = append(g.machines, m)
	return m
}

// converge is the cloud's own work, which brings a group's machines to its target.
func (r *run) converge(g *group) {
	for g.size().Listed() > g.target {
		victim := g.machines[slices.IndexFunc(g.machines, func(m *machine) bool { return m.State != cloud.Deleting })]
		r.note("the cloud picks %s", victim.name)
		r.end(g, victim, g.raced)
	}
	g.letDown = g.letDown || g.size().Unfilled() > 0 && g.soldOut() && g.whenOut != failsInstances
	for g.size().Unfilled() > 0 && (!g.soldOut() || g.whenOut == failsInstances) {
		m := g.newMachine()
		g.lastFill = r.now
		r.note("machine %s appears", m.name)
		if g.soldOut() {
			m.Failure = errNoStock
			continue
		}
		g.stock--
		switch {
		case g.ailment == recycling:
			r.after(recycleTime, func() { r.lose(g, m) })
		case g.duds > 0:
			g.duds--
			g.letDown = true
		default:
			r.after(5*time.Second+r.upTo(20*time.Second), func() { r.join(g, m) })
		}
	}
}

// lose takes a machine away and leaves the target, as a spot interruption does.
func (r *run) lose(g *group, m *machine) {
	if m.State != cloud.Deleting {
		r.note("machine %s is lost", m.name)
		r.end(g, m, true)
		r.after(r.upTo(3*time.Second), func() { r.converge(g) })
	}
}

func (r *run) end(g *group, m *machine, mayKill bool) {
	m.State = cloud.Deleting
	r.leave(m, mayKill || m.unseen)
	r.after(r.upTo(10*time.Second), func() {
		g.machines = slices.DeleteFunc(g.machines, func(other *machine) bool { return other == m })
	})
}

// provider is one process's way to the cloud.
type provider struct {
	cloud.Provider
	*process
}

func (r *run) group(id string) *group {
	return r.groups[slices.IndexFunc(r.groups, func(g *group) bool { return g.id == id })]
}

func (p provider) Read(context.Context, []*v1.Node) (cloud.State, error) {
	if p.faulty(4) {
		return cloud.State{}, errTimeout
	}
	var state cloud.State
	for _, g := range p.groups {
		read := cloud.Group{ID: g.id, Min: g.min, Max: g.max, Size: g.size(), Offerings: []cloud.Offering{g.offering(p.priced)}}
		if g.zeroOrMax {
			read.Options = new(defaults)
			read.Options.ZeroOrMax = true
		}
		// The limits are not promised while a group has never been read.
		if p.hasRead && p.faulty(4) {
			read = cloud.Group{ID: g.id, Err: errTimeout}
		}
		state.Groups = append(state.Groups, p.sabotage.read(read))
	}
	p.hasRead = true
	p.sleep(p.upTo(300*time.Millisecond), nil)
	return state, nil
}

func (p provider) ReadSize(_ context.Context, id string) (cloud.Size, error) {
	p.sleep(p.upTo(200*time.Millisecond), nil)
	if p.faulty(2) {
		return cloud.Size{}, errTimeout
	}
	g := p.group(id)
	g.lastLook = p.now
	return g.size(), nil
}

// write sends a call, and draws its fate: it works, is lost, loses its reply, or takes effect late.
func (p provider) write(what string, effect func() error) error {
	p.note("sends %s", what)
	var err error
	landed := false
	land := func() {
		if !landed {
			landed = true
			err = effect()
			p.note("%s lands: %v", what, err)
		}
	}
	travel := p.upTo(300 * time.Millisecond)
	reply := travel + p.upTo(pick(p.dice, 100*time.Millisecond, 100*time.Millisecond, 5*time.Second))
	if !p.faulty(1) {
		p.after(travel, land)
		p.mayCrash(travel)
		p.sleep(reply, nil)
		return err
	}
	switch p.dice.IntN(3) {
	case 0:
		p.after(travel, land)
	case 1:
		p.count(lateCalls)
		p.late = append(p.late, land)
		p.after(reply+p.upTo(latestEffect), land)
	}
	p.sleep(reply, nil)
	return errTimeout
}

func (p provider) Launch(_ context.Context, id, offering string, n int) error {
	g := p.group(id)
	if offering != "" {
		p.checkLeader("a launch")
	}
	if p.faulty(3) {
		return cloud.TryAgain(errors.New("too many requests"))
	}
	return p.write(fmt.Sprint("launch of ", n, " in ", id), func() error {
		if g.soldOut() && g.whenOut == refuses && offering != "" {
			return errNoStock
		}
		g.target += n
		p.checkMaxima(g)
		p.after(p.upTo(2*time.Second), func() { p.converge(g) })
		return nil
	})
}

func (p provider) Withdraw(_ context.Context, id string, n int) error {
	p.checkLeader("a withdrawal")
	p.count(withdrawals)
	g := p.group(id)
	looked := g.lastLook
	return p.write(fmt.Sprint("withdrawal of ", n, " in ", id), func() error {
		if n > g.size().Unfilled() && (!g.picksVictims || n > g.target) {
			return errors.New("that would delete a machine")
		}
		g.raced = g.raced || n > g.size().Unfilled() && !g.lastFill.Before(looked)
		g.target -= n
		p.checkMinimum(g)
		p.after(2*time.Second, func() { p.converge(g) })
		return nil
	})
}

func (p provider) Terminate(_ context.Context, id string, victims []cloud.Victim) error {
	p.checkLeader("a termination")
	g := p.group(id)
	victims = p.sabotage.victims(g, victims)
	p.checkSharedMinima(g, victims)
	p.checkBase(g, victims)
	what := "termination of"
	for _, victim := range victims {
		what += " " + victim.ID
		if m := g.machine(victim.ID); m != nil && victim.Node == nil && p.Since(p.joined[m.name]) < time.Second || m != nil && p.node(m.name) == nil {
			m.unseen = true
		}
	}
	return p.write(what, func() error {
		if g.ailment == undeletable {
			return errors.New("access denied")
		}
		for _, victim := range victims {
			if m := g.machine(victim.ID); m != nil && m.State != cloud.Deleting {
				g.target--
				p.audit.Ended(m.name, p.now)
				p.end(g, m, false)
				p.checkMinimum(g)
			}
		}
		return nil
	})
}
