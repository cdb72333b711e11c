package gce

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/userfile"
)

const (
	hoursAMonth = 730
	// customPremium is what a custom shape costs over a predefined one.
	customPremium = 1.05
	// other stands for whatever a table does not name.
	other = "other"
)

//go:embed prices.yaml
var builtInPrices []byte

// Prices is a price table.
type Prices struct {
	Version      string                `yaml:"version"`
	Families     map[string]familyRate `yaml:"families"`
	MachineTypes map[string]rate       `yaml:"machineTypes"`
	GPUs         map[string]rate       `yaml:"gpus"`
	Disks        map[string]rate       `yaml:"disks"`
}

type familyRate struct {
	Core rate `yaml:"core"`
	GiB  rate `yaml:"gib"`
}

type rate struct {
	Standard *float64 `yaml:"standard"`
	Spot     *float64 `yaml:"spot"`
}

func (r rate) on(spot bool) float64 {
	if spot {
		return *r.Spot
	}
	return *r.Standard
}

// Validate implements userfile.Validator.
func (p *Prices) Validate(found *userfile.Mistakes) {
	if !strings.EqualFold(p.Version, "v1") {
		found.Add("version", "must be v1")
	}
	rates := map[string]rate{}
	for name, family := range p.Families {
		rates["families."+name+".core"], rates["families."+name+".gib"] = family.Core, family.GiB
	}
	for section, table := range map[string]map[string]rate{"machineTypes.": p.MachineTypes, "gpus.": p.GPUs, "disks.": p.Disks} {
		for name, r := range table {
			rates[section+name] = r
		}
	}
	for _, path := range slices.Sorted(maps.Keys(rates)) {
		if r := rates[path]; r.Standard == nil || r.Spot == nil || *r.Standard < 0 || *r.Spot < 0 {
			found.Add(path, "give both prices, neither negative, as {standard: 0.2, spot: 0.05}")
		}
	}
}

// LoadPrices returns the built-in table, with the entries of a file laid over it
// unless path is empty.
func LoadPrices(path string) (*Prices, error) {
	var prices, own Prices
	if err := userfile.Decode(builtInPrices, &prices); err != nil {
		return nil, fmt.Errorf("the built-in prices: %w", err)
	}
	if path != "" {
		if err := userfile.Load(path, &own); err != nil {
			return nil, err
		}
	}
	overlay(prices.Families, own.Families)
	overlay(prices.MachineTypes, own.MachineTypes)
	overlay(prices.GPUs, own.GPUs)
	overlay(prices.Disks, own.Disks)
	return &prices, nil
}

func overlay[T any](table, own map[string]T) {
	for name, entry := range own {
		table[strings.ToLower(name)] = entry
	}
}

func orOther[T any](table map[string]T, name string) T {
	if entry, listed := table[name]; listed {
		return entry
	}
	return table[other]
}

func (p *Prices) disk(kind string, gibs int64, spot bool) float64 {
	return float64(gibs) * orOther(p.Disks, kind).on(spot) / hoursAMonth
}

// of prices local SSDs whether or not they are used, since they are billed.
func (p *Prices) of(h hardware) cloud.Price {
	sum := p.disk(h.bootDisk, h.bootGiB, h.spot) + p.disk("local-ssd", h.scratch*usualSSDGiB, h.spot) + p.gpus(h.attached, h.spot)
	if whole, listed := p.MachineTypes[h.name]; listed {
		return cloud.Hourly(sum + whole.on(h.spot))
	}
	family := orOther(p.Families, familyOf(h.name))
	shape := float64(h.cpus)*family.Core.on(h.spot) + float64(h.memoryMiB)/1024*family.GiB.on(h.spot)
	if customType.MatchString(h.name) {
		shape *= customPremium
	}
	return cloud.Hourly(sum + shape + p.disk("local-ssd", h.ssds.count*h.ssds.gib, h.spot) + p.gpus(h.gpus, h.spot))
}

func (p *Prices) gpus(counts map[string]int64, spot bool) (sum float64) {
	for kind, count := range counts {
		sum += float64(count) * orOther(p.GPUs, kind).on(spot)
	}
	return sum
}

// PodPrice implements cloud.PodPricer.
func (p *Provider) PodPrice(_ context.Context, pod *v1.Pod) (cloud.Price, error) {
	prices, wants := p.settings.Prices, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	rates := prices.Families[other]
	return cloud.Hourly(wants.Cpu().AsApproximateFloat64()*rates.Core.on(false) +
		wants.Memory().AsApproximateFloat64()/float64(gib)*rates.GiB.on(false) +
		wants.Name(gpuResource, "").AsApproximateFloat64()*prices.GPUs[other].on(false) +
		prices.disk(other, wants.StorageEphemeral().Value()/gib, false)), nil
}
