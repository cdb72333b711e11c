package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/explain"
	"ladder.local/cluster-autoscaler/internal/offline"
	"ladder.local/cluster-autoscaler/internal/scaledown"
)

func newPlanCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan -f FILE...",
		Short: "Show what would be launched and removed, from manifests and with no cluster",
		Long: `Show what would be launched and removed, from manifests and with no cluster.

The files hold manifests or the output of kubectl get, and a description of the node groups:

  version: v1
  cloudGroups:
  - {name: pool, max: 10, machineType: m6i.xlarge, price: 0.192, capacity: {cpu: 4, memory: 16Gi}}

It takes all the flags that cluster-autoscaler --help lists, such as --expander. Those about time,
the API server and the provider play no part.`,
		Example: `  cluster-autoscaler plan -f groups.yaml job.yaml --out-of-stock=spot/m6i.xlarge
  kubectl get nodes,pods,ds,deploy,rs,sts,jobs,pdb,pv,pvc,sc,csinodes,ns -A -o json | cluster-autoscaler plan -f groups.yaml -`,
		Args: cobra.ArbitraryArgs,
	}
	var (
		files, outOfStock []string
		json              bool
	)
	config := NewConfig(command.Flags())
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "a YAML or JSON file, or - for standard input; more may follow it")
	command.Flags().StringSliceVar(&outOfStock, "out-of-stock", nil, "plan as if this were sold out: a machine type, spot/TYPE, on-demand/TYPE or a group; repeatable")
	outputFlag(command.Flags(), &json)
	command.RunE = func(command *cobra.Command, more []string) error {
		if files = append(files, more...); len(files) == 0 {
			return errors.New("plan has nothing to read; give -f FILE")
		}
		if err := config.setUpProcess(); err != nil {
			return err
		}
		ctx := command.Context()
		a, err := config.Build(ctx, clock.RealClock{})
		if err != nil {
			return err
		}
		defer a.planner.Chain.Close()
		input, err := offline.Read(ctx, files, command.InOrStdin())
		if err != nil {
			return err
		}
		planner := offline.Planner{Up: a.planner, Down: a.shrinker(), Fleet: config.fleet, Pods: config.pods, File: a.groups.File(), OutOfStock: outOfStock}
		decision, err := planner.Plan(ctx, input, a.clock.Now())
		if err != nil {
			return err
		}
		plan := explain.PlanOf(decision, false)
		if plan.Notes = append(config.notices(a.planner.Chain), input.Notes()...); json {
			return explain.WriteJSON(command.OutOrStdout(), plan)
		}
		return explain.WriteText(command.OutOrStdout(), plan)
	}
	return command
}

// shrinker is nil when scale-down is off.
func (a *Autoscaler) shrinker() *scaledown.Planner {
	if !a.config.shrinks {
		return nil
	}
	return &scaledown.Planner{Filters: a.planner.Filters, Settings: a.config.scaleDown}
}
