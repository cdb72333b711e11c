package drain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/launch"
)

// terminateTime is how long a failing termination is tried again. It is long
// enough for a call that timed out to have taken effect, if it ever will.
const terminateTime = time.Minute

// window is the terminations of one cloud group that will go in one call.
type window struct {
	jobs []*job
	done chan struct{}
	err  error
}

func (d *Drainer) terminate(ctx context.Context, jobs []*job) error {
	member := jobs[0].Node.Offering.Member
	if d.settings.BatchWindow == 0 || member.Options.ZeroOrMax {
		return d.retire(ctx, jobs)
	}
	d.mu.Lock()
	w, open := d.windows[member.ID]
	if !open {
		w = &window{done: make(chan struct{})}
		d.windows[member.ID] = w
	}
	w.jobs = append(w.jobs, jobs...)
	d.mu.Unlock()
	if open {
		<-w.done
		return w.err
	}
	defer close(w.done)
	w.err = d.sleep(ctx, d.settings.BatchWindow)
	d.mu.Lock()
	delete(d.windows, member.ID)
	d.mu.Unlock()
	if w.err == nil {
		w.err = d.retire(ctx, w.jobs)
	}
	return w.err
}

// retire terminates the instances of one cloud group.
func (d *Drainer) retire(ctx context.Context, jobs []*job) error {
	member := jobs[0].Node.Offering.Member
	byID := map[string]*job{}
	for _, j := range jobs {
		byID[j.Node.Instance.ID] = j
	}
	lastCheck := func(ctx context.Context, victims []cloud.Victim) []cloud.Victim {
		var refusal error
		for _, victim := range victims {
			byID[victim.ID].refused = d.verify(ctx, byID[victim.ID])
			refusal = cmp.Or(refusal, byID[victim.ID].refused)
		}
		return slices.DeleteFunc(victims, func(victim cloud.Victim) bool {
			j := byID[victim.ID]
			if member.Options.ZeroOrMax {
				j.refused = refusal
			}
			j.sent = j.sent || j.refused == nil
			return j.refused != nil
		})
	}
	err := d.retry(ctx, terminateTime, 2*pollPause, func() error {
		var victims []cloud.Victim
		for _, j := range jobs {
			if j.refused == nil {
				victims = append(victims, cloud.Victim{ID: j.Node.Instance.ID, Node: j.Node.Node.Node})
			}
		}
		err := d.tracker.Retire(ctx, member.ID, member.Min, victims, lastCheck)
		if errors.Is(err, launch.ErrAtMinimum) {
			return final{err}
		}
		return err
	})
	if err != nil && ctx.Err() != nil {
		// One read soon after a failed call does not prove that it did nothing.
		return ctx.Err()
	}
	return err
}
