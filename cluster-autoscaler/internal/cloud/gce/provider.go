// Package gce is the provider for Compute Engine's zonal managed instance groups
// (MIGs). It can also create them, or on GKE node pools, for the machine types that pods select.
package gce

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/option"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// Settings are what the command line says.
type Settings struct {
	Selection
	// Regional widens discovery from our own zone to its region.
	Regional        bool
	UserAgent       string
	ConcurrentReads int
	// InstanceLifetime is how long the listing of a stable group serves.
	InstanceLifetime time.Duration
	Defaults         cloud.Options
	Prices           *Prices
	// Observe hears of every request, and the others of auto-provisioned groups.
	Observe          func(resource, verb string)
	Created, Deleted func()
}

// Provider implements cloud.Provider, Provisioner, Tidier, Examiner and PodPricer.
type Provider struct {
	settings      Settings
	project, zone string
	client        *http.Client
	api           *compute.Service
	gke           *container.Service
	projects      *cloudresourcemanager.Service
	clock         clock.Clock
	started       time.Time
	warnings      cloud.Warnings

	regions      cloud.Memo[[]string]
	descriptions cloud.Memo[description]
	machines     cloud.Memo[machine]
	catalogs     cloud.Memo[[]machine]
	bases        cloud.Memo[*base]
	blueprints   cloud.Memo[*blueprint]
	leftovers    cloud.Memo[[]record]

	mu sync.Mutex
	// listed has each search's last good result.
	listed    map[search][]*compute.InstanceGroupManager
	instances map[ref]instanceListing
	// hung has what has timed out lately, by name.
	hung map[string]timeout
	// pools are by project. holds are those that GKE has put on the operator's groups.
	pools map[string]poolListing
	holds map[ref]cloud.Hold
	provisioning
}

// New returns a provider that talks to Compute Engine as access says.
func New(ctx context.Context, access Access, settings Settings, clk clock.Clock) (*Provider, error) {
	client := *access.Client
	client.Transport = fencedTransport{client.Transport}
	// Given a client, the library looks for no credentials of its own. It takes an empty endpoint for none.
	api, err := compute.NewService(ctx, option.WithHTTPClient(&client), option.WithEndpoint(access.Endpoint))
	if err != nil {
		return nil, fmt.Errorf("setting up the Compute Engine client: %w", err)
	}
	api.UserAgent = settings.UserAgent
	containers, err := container.NewService(ctx, option.WithHTTPClient(&client), option.WithEndpoint(access.ContainerEndpoint))
	if err != nil {
		return nil, fmt.Errorf("setting up the GKE client: %w", err)
	}
	containers.UserAgent = settings.UserAgent
	// A stand-in for Compute Engine's endpoint stands in for this one too, so that its token goes nowhere else.
	host, _, _ := strings.Cut(access.Endpoint, "compute/")
	projects, err := cloudresourcemanager.NewService(ctx, option.WithHTTPClient(&client), option.WithEndpoint(host))
	if err != nil {
		return nil, fmt.Errorf("setting up the Resource Manager client: %w", err)
	}
	return &Provider{
		settings: settings, project: access.Project, zone: access.Zone, client: &client, api: api, gke: containers, projects: projects, clock: clk, started: clk.Now(),
		listed: map[search][]*compute.InstanceGroupManager{}, instances: map[ref]instanceListing{}, hung: map[string]timeout{},
		pools:        map[string]poolListing{},
		provisioning: provisioning{asked: map[shape]time.Time{}, emptySince: map[string]time.Time{}, doomed: map[string]deletion{}, claims: map[string]*claim{}},
	}, nil
}

// Close implements cloud.Provider.
func (*Provider) Close(context.Context) error { return nil }
