package clusterapi

import (
	"cmp"
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cloud/machines"
)

const (
	markName = "delete-machine"
	// ourMark tells our mark from an operator's. The controller looks only at the key.
	ourMark = "ladder"

	recordKey     = machines.RecordKey
	recordVersion = 1
)

// record is the annotation that goes with lower replicas.
type record struct {
	Version  int      `json:"version"`
	Machines []string `json:"machines"`
	// After is a resourceVersion, so that no two records are the same.
	After string `json:"after"`
}

func (d *dialect) Machines(scalable *machines.Object, owned []*machines.Object, nodes map[string]*v1.Node) (all []machines.Machine) {
	known := sets.New[string]()
	for _, o := range owned {
		m := machines.Machine{
			Object: o, Name: o.GetName(), ProviderID: machines.Text(o, "spec", "providerID"), Failure: failureOf(o),
			Joined: machines.Text(o, "status", "nodeRef", "name") != "", Deleting: o.GetDeletionTimestamp() != nil,
		}
		if mark, marked := machines.Annotation(o, d.key(markName)); mark == ourMark {
			m.Mark = machines.Ours
		} else if marked {
			m.Mark = machines.Theirs
		}
		known.Insert(m.ProviderID)
		if node := d.nodeOf(o, nodes); node != nil {
			m.ProviderID = cmp.Or(node.Spec.ProviderID, m.ProviderID)
		}
		all = append(all, m)
	}
	listed, _ := machines.Decode[[]string](scalable, "spec", "providerIDList")
	for _, id := range listed {
		if !known.Has(id) {
			all = append(all, machines.Machine{Name: id, ProviderID: id})
		}
	}
	return all
}

// nodeOf finds the node that names the Machine, for where their provider IDs are spelt differently.
func (d *dialect) nodeOf(machine *machines.Object, nodes map[string]*v1.Node) *v1.Node {
	key, own := d.key("machine"), machine.GetName()
	names := func(node *v1.Node) bool {
		return node != nil && node.Annotations[key] == own &&
			cmp.Or(node.Annotations[d.key("cluster-namespace")], machine.GetNamespace()) == machine.GetNamespace()
	}
	if name := machines.Text(machine, "status", "nodeRef", "name"); names(nodes[name]) {
		return nodes[name]
	} else if name != "" {
		return nil
	}
	for _, node := range nodes {
		if names(node) {
			return node
		}
	}
	return nil
}

// failureOf reads both places: v1beta2 has moved the fields, and has no others that say so.
func failureOf(machine *machines.Object) *cloud.Failure {
	field := func(name string) string {
		return cmp.Or(machines.Text(machine, "status", name), machines.Text(machine, "status", "deprecated", "v1beta1", name))
	}
	switch reason, message := field("failureReason"), field("failureMessage"); {
	case reason == "InsufficientResources":
		return &cloud.Failure{Code: reason, Message: message, OutOfResource: true}
	case reason != "" || message != "":
		return &cloud.Failure{Code: "ProvisioningFailed", Message: cmp.Or(message, reason)}
	default:
		return nil
	}
}

func (d *dialect) Mark(machine *machines.Object, chosen bool) {
	value := ""
	if chosen {
		value = ourMark
	}
	machines.Annotate(machine, d.key(markName), value)
}

func (*dialect) Recorded(scalable *machines.Object) ([]string, error) {
	text, found := machines.Annotation(scalable, recordKey)
	var r record
	if found && (json.Unmarshal([]byte(text), &r) != nil || r.Version != recordVersion) {
		return nil, fmt.Errorf("the annotation %s of %s is damaged or from a later Ladder; remove it once no Machine is being deleted", recordKey, machines.Describe(scalable))
	}
	return r.Machines, nil
}

func (*dialect) Record(scalable *machines.Object, names []string) {
	if len(names) == 0 {
		machines.Annotate(scalable, recordKey, "")
	} else {
		writeRecord(scalable, names)
	}
}

func (*dialect) Touch(scalable *machines.Object) { writeRecord(scalable, []string{}) }

func writeRecord(scalable *machines.Object, names []string) {
	// Strings and a number always encode.
	text, _ := json.Marshal(record{recordVersion, names, scalable.GetResourceVersion()})
	machines.Annotate(scalable, recordKey, string(text))
}
