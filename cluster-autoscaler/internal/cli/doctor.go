package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/doctor"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/plan"
)

// doctorQPS lets some fifty access reviews go out in a second or two.
const doctorQPS = 50

func newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [the autoscaler's flags]",
		Short: "Check credentials, permissions, groups, provider IDs and templates, and change nothing",
		Long: `Check credentials, permissions, groups, provider IDs and templates, and change nothing.

It takes all the flags that cluster-autoscaler --help lists. Give it those of your autoscaler, and run it with the
same identity. It prints what to mend, and exits with 1 if scaling would fail.`,
		Example: `  cluster-autoscaler doctor --cloud-provider=aws --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled`,
		Args:    refuseArguments,
	}
	c := NewConfig(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := c.setUpProcess(); err != nil {
			return err
		}
		return c.examine(withPrintableLogs(command.Context()), command.OutOrStdout())
	}
	return command
}

// needs says which rights the flags call for.
func (a *Autoscaler) needs() doctor.Needs {
	c := a.config
	needs := doctor.Needs{Namespace: c.report.Namespace, Devices: c.dra, Shrinks: c.ledger.Shrinks, Priorities: a.planner.Chain.Has(expander.Priority)}
	needs.Requests, needs.Buffers, needs.Quotas = c.demand.Requests, c.demand.SizeBuffers || c.demand.HoldBuffers, c.demand.Quotas
	if c.election.enabled {
		needs.Lease = c.election.name
	}
	if c.report.WriteStatus {
		needs.Status = c.report.StatusName
	}
	return needs
}

func (c *Config) examine(ctx context.Context, out io.Writer) error {
	a, err := c.Build(ctx, clock.RealClock{})
	if err != nil {
		return err
	}
	defer a.planner.Chain.Close()
	setup := doctor.Setup{
		Needs: a.needs(),
		Fleet: c.fleet, Pods: c.pods, File: a.groups.File(), Provision: c.loop.Provision, MostCreated: c.scaleUp.Limits.MaxCreated,
		Notices: c.notices(a.planner.Chain), Clock: a.clock, Open: a.openProvider, RollsNodes: c.scaleDown.Upkeep.RollsNodes(),
		Illness: (&plan.Planner{Tolerance: c.fleet.Tolerance, FromZero: c.fromZero}).Illness,
		Connect: func(ctx context.Context) (kubernetes.Interface, error) {
			clients, err := c.api.connect(ctx, true)
			return clients.Acting, err
		},
	}
	if a.planner.Chain.Has(expander.GRPC) {
		setup.ReachExpander = a.planner.Chain.Reach
	}
	if c.loop.DryRun {
		setup.Notices = append(setup.Notices, "--dry-run has no effect on doctor, which checks for a real run. A dry run needs none of the permissions to write")
	}
	// With this, the clients of the providers refuse every write too.
	c.loop.DryRun = true
	c.examining = true
	if c.api.qps >= 0 {
		c.api.qps = max(c.api.qps, doctorQPS)
	}
	report := doctor.Examine(ctx, setup)
	if err := report.Write(out); err != nil {
		return err
	}
	if report.Count(cloud.Broken) > 0 {
		return errors.New("scaling would fail; mend what FAILS above")
	}
	return nil
}
