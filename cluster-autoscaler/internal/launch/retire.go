package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

var (
	// ErrAtMinimum is a removal that was not sent, since the group has shrunk.
	ErrAtMinimum = errors.New("the group is at its minimum")
	// ErrStillRunning is a removal that failed, as a read has confirmed.
	ErrStillRunning = errors.New("the instance is still running")
)

// Retire terminates the instances of drained nodes, in the group's turn and
// after a fresh read of its size. lastCheck runs right before the call, and
// returns those that may still go. It is safe to repeat, and for concurrent use.
func (t *Tracker) Retire(ctx context.Context, group string, least int, victims []cloud.Victim, lastCheck func(context.Context, []cloud.Victim) []cloud.Victim) error {
	var err error
	if turnErr := t.inTurn(ctx, group, func(ctx context.Context) { err = t.retire(ctx, group, least, victims, lastCheck) }); turnErr != nil {
		return turnErr
	}
	return err
}

func (t *Tracker) retire(ctx context.Context, group string, least int, victims []cloud.Victim, lastCheck func(context.Context, []cloud.Victim) []cloud.Victim) error {
	size, err := t.provider.ReadSize(ctx, group)
	if err != nil {
		return err
	}
	if victims = stillListed(victims, size); len(victims) == 0 {
		return nil
	}
	if size.Target-len(victims) < least {
		return ErrAtMinimum
	}
	if victims = lastCheck(ctx, victims); len(victims) == 0 {
		return nil
	}
	callErr := t.terminate(ctx, group, victims)
	if callErr == nil {
		return nil
	}
	// Only the reply may have been lost.
	if size, err = t.provider.ReadSize(ctx, group); err != nil {
		return errors.Join(callErr, err)
	}
	if len(stillListed(victims, size)) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrStillRunning, callErr)
}

func stillListed(victims []cloud.Victim, size cloud.Size) []cloud.Victim {
	listed := listedIDs(size)
	return slices.DeleteFunc(slices.Clone(victims), func(v cloud.Victim) bool { return !listed.Has(v.ID) })
}
