// Package cli parses the command line and wires the other packages together.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/userfile"
)

// NewCommand returns the cluster-autoscaler command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:           "cluster-autoscaler",
		Short:         "Ladder adds and removes the nodes of a Kubernetes cluster as its pods need them.",
		SilenceErrors: true,
		SilenceUsage:  true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; a switch takes its value as --name=false", args[0])
			}
			return nil
		},
	}
	config := NewConfig(command.Flags())
	logging := flag.NewFlagSet("logging", flag.ContinueOnError)
	klog.InitFlags(logging)
	command.Flags().AddGoFlagSet(logging)
	command.SetFlagErrorFunc(suggestFlag)
	command.RunE = func(command *cobra.Command, _ []string) error { return config.serve(command.Context()) }
	return command
}

func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var known []string
	command.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
	return fmt.Errorf("%w%s; --help lists the flags", err, userfile.DidYouMean("--"+unknown.GetSpecifiedName(), known))
}

// Explain words an error as the one line that ends the process.
func Explain(err error) string {
	return "cluster-autoscaler: " + strings.Join(strings.Fields(err.Error()), " ")
}

func (c *Config) serve(ctx context.Context) error {
	autoscaler, err := c.Build(ctx, clock.RealClock{})
	if err != nil {
		return err
	}
	provider, err := autoscaler.openProvider(ctx)
	if err != nil {
		return err
	}
	clients, err := c.api.connect(ctx, c.loop.DryRun)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.address)
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}
	server := &http.Server{Handler: autoscaler.Handler(), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() {
		// The liveness probe restarts a process whose server has gone.
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			klog.FromContext(ctx).Error(err, "The HTTP server stopped")
		}
	}()
	return autoscaler.Run(ctx, clients, provider)
}
