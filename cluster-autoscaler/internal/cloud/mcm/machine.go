package mcm

import (
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cloud/machines"
)

const (
	// triggerKey lists a deployment's chosen Machines. The manager marks them before it
	// passes the replicas on, and drops each from the list once it is deleting it.
	triggerKey = "node.machine.sapcloud.io/trigger-deletion-by-mcm"
	// resizedKey lets the manager tell a fall that a later rise has hidden.
	resizedKey = "machine.sapcloud.io/last-deployment-replica-change-by-scaler-time"

	priorityKey    = "machinepriority.machine.sapcloud.io"
	chosenPriority = 1

	machineNameLabel = "node.gardener.cloud/machine-name"
	stockOut         = "ResourceExhausted"
)

func (*dialect) Machines(_ *machines.Object, owned []*machines.Object, nodes map[string]*v1.Node) []machines.Machine {
	all := make([]machines.Machine, len(owned))
	for i, o := range owned {
		all[i] = machineOf(o, nodes)
	}
	return all
}

func machineOf(o *machines.Object, nodes map[string]*v1.Node) machines.Machine {
	phase := machines.Text(o, "status", "currentStatus", "phase")
	preserved := machines.Text(o, "status", "currentStatus", "preserveExpiryTime") != ""
	m := machines.Machine{
		Object: o, Name: o.GetName(), ProviderID: machines.Text(o, "spec", "providerID"),
		Joined: !slices.Contains([]string{"", "Pending", "CrashLoopBackOff"}, phase),
		// The manager replaces a failed Machine by itself.
		Deleting: o.GetDeletionTimestamp() != nil || phase == "Terminating" || phase == "Failed" && !preserved,
	}
	// The cloud controller may spell the ID differently, and a node's name can come again.
	if node := nodes[machines.Text(o, "metadata", "labels", "node")]; node != nil && node.Spec.ProviderID != "" {
		if owner, known := node.Labels[machineNameLabel]; owner == m.Name || !known && !m.Deleting {
			m.ProviderID = node.Spec.ProviderID
		}
	}
	text, _ := machines.Annotation(o, priorityKey)
	if priority, err := strconv.Atoi(text); err == nil && priority <= chosenPriority {
		m.Mark = machines.Theirs
	}
	if preserved {
		m.Pinned = "Machine " + m.Name + " is preserved"
	}
	last := func(field string) string { return machines.Text(o, "status", "lastOperation", field) }
	if last("errorCode") == stockOut && last("type") == "Create" && last("state") == "Failed" {
		m.Failure = &cloud.Failure{Code: stockOut, Message: last("description"), OutOfResource: true}
	}
	return m
}

// entries are name or name~time.
func entries(deployment *machines.Object) []string {
	list, _ := machines.Annotation(deployment, triggerKey)
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func nameIn(entry string) string {
	name, _, _ := strings.Cut(entry, "~")
	return name
}

func (*dialect) Recorded(deployment *machines.Object) (names []string, _ error) {
	for _, entry := range entries(deployment) {
		names = append(names, nameIn(entry))
	}
	return names, nil
}

// Record adds bare names. A manager before v0.61.3 drops an entry with a time,
// and then removes some other Machine. Later ones add the time themselves.
func (d *dialect) Record(deployment *machines.Object, names []string) {
	known, list := entries(deployment), slices.Clone(names)
	for i, name := range list {
		if at := slices.IndexFunc(known, func(entry string) bool { return nameIn(entry) == name }); at >= 0 {
			list[i] = known[at]
		}
	}
	slices.Sort(list)
	machines.Annotate(deployment, triggerKey, strings.Join(list, ","))
	machines.Annotate(deployment, resizedKey, d.clock.Now().UTC().Format(time.RFC3339))
}
