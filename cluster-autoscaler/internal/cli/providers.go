package cli

import (
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cloud/aws"
	"ladder.local/cluster-autoscaler/internal/cloud/externalgrpc"
)

const awsProvider, grpcProvider = "aws", "externalgrpc"

func (c *Config) providerFlags(f flagSet) {
	f.StringVar(&c.provider, "cloud-provider", "gce", "the provider; this release has aws and externalgrpc")
	f.StringVar(&c.cloudConfig, "cloud-config", "", "the provider's configuration file")
	f.StringArrayVar(&c.fixedGroups, "nodes", nil, "a group to manage, as min:max:name; repeatable")
	f.StringArrayVar(&c.discovery, "node-group-auto-discovery", nil, "manage the groups that have all these tags, as asg:tag=key,key=value")
	f.Bool("aws-use-static-instance-list", false, "no effect: instance types are always read from the API")
}

func (a *Autoscaler) openProvider(ctx context.Context) (cloud.Provider, error) {
	switch c := a.config; c.provider {
	case grpcProvider:
		provider, err := externalgrpc.Dial(c.cloudConfig, a.GroupDefaults(), a.clock)
		if err != nil {
			return nil, fmt.Errorf("--cloud-config: %w", err)
		}
		return provider, nil
	case awsProvider:
		// A mistake in the flags should show before the search for credentials.
		if _, err := aws.ParseSelection(c.fixedGroups, c.discovery); err != nil {
			return nil, err
		}
		config, err := aws.LoadConfig(ctx)
		if err != nil {
			return nil, err
		}
		return a.OpenAWS(config)
	default:
		return nil, fmt.Errorf("--cloud-provider: this release has no provider %q; use %s or %s", c.provider, grpcProvider, awsProvider)
	}
}

// OpenAWS returns the aws provider, for an SDK that is set up already.
func (a *Autoscaler) OpenAWS(config sdk.Config) (cloud.Provider, error) {
	settings := aws.Settings{Defaults: a.GroupDefaults(), Observe: a.metrics.WatchAWS()}
	var err error
	if settings.Selection, err = aws.ParseSelection(a.config.fixedGroups, a.config.discovery); err != nil {
		return nil, err
	}
	if settings.Endpoints, err = aws.ReadEndpoints(a.config.cloudConfig, config.Region); err != nil {
		return nil, fmt.Errorf("--cloud-config: %w", err)
	}
	return aws.New(config, settings, a.clock), nil
}
