// Command cluster-autoscaler is Ladder, a Kubernetes cluster autoscaler.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	err := cli.NewCommand().ExecuteContext(ctx)
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, cli.Explain(err))
		os.Exit(1)
	}
}
