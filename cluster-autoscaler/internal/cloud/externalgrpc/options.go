package externalgrpc

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"ladder.local/cluster-autoscaler/internal/cloud"
	pb "ladder.local/cluster-autoscaler/internal/cloud/externalgrpc/providerpb"
)

func (p *Provider) readOptions(ctx context.Context, group string) (*cloud.Options, error) {
	d := p.defaults
	reply, err := p.client.NodeGroupGetOptions(ctx, &pb.OptionsQuery{Group: group, Defaults: &pb.Options{
		Utilization:         d.Utilization,
		GpuUtilization:      d.GPUUtilization,
		IgnoreDaemonSets:    d.IgnoreDaemonSets,
		UnneededTime:        durationpb.New(d.UnneededTime),
		UnreadyTime:         durationpb.New(d.UnreadyTime),
		ProvisionTime:       durationpb.New(d.ProvisionTime),
		LegacyUnneededTime:  &pb.LegacyDuration{Nanoseconds: int64(d.UnneededTime)},
		LegacyUnreadyTime:   &pb.LegacyDuration{Nanoseconds: int64(d.UnreadyTime)},
		LegacyProvisionTime: &pb.LegacyDuration{Nanoseconds: int64(d.ProvisionTime)},
	}})
	if err != nil && !unimplemented(err) {
		return nil, fmt.Errorf("reading the options: %w", err)
	}
	wire := reply.GetOptions()
	if wire == nil {
		return nil, nil
	}
	options := &cloud.Options{
		Utilization:      wire.GetUtilization(),
		GPUUtilization:   wire.GetGpuUtilization(),
		IgnoreDaemonSets: wire.GetIgnoreDaemonSets(),
		ZeroOrMax:        wire.GetZeroOrMax(),
		UnneededTime:     duration(wire.GetUnneededTime(), wire.GetLegacyUnneededTime(), d.UnneededTime),
		UnreadyTime:      duration(wire.GetUnreadyTime(), wire.GetLegacyUnreadyTime(), d.UnreadyTime),
		ProvisionTime:    duration(wire.GetProvisionTime(), wire.GetLegacyProvisionTime(), d.ProvisionTime),
	}
	if options.ProvisionTime <= 0 {
		// Zero would have every new instance deleted before it could boot.
		options.ProvisionTime = d.ProvisionTime
	}
	return options, nil
}

func duration(current *durationpb.Duration, legacy *pb.LegacyDuration, absent time.Duration) time.Duration {
	switch {
	case current != nil:
		return current.AsDuration()
	case legacy != nil:
		return time.Duration(legacy.GetNanoseconds())
	default:
		return absent
	}
}
