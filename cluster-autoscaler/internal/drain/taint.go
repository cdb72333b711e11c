package drain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

const (
	// drainAnnotation is written with the deletion taint, in the same update.
	drainAnnotation = "ladder.local/drain"
	// fieldManager is also the name that upstream's writes carry.
	fieldManager   = "cluster-autoscaler"
	requestTimeout = 10 * time.Second
	// persistTime is how long a failing request is tried again.
	persistTime = 10 * time.Second
)

var errNodeGone = errors.New("the node is gone")

// drainMark is the value of drainAnnotation.
type drainMark struct {
	Version int `json:"version"`
	// Cordoned is set if the cordon is ours.
	Cordoned bool `json:"cordoned"`
}

// readDrainMark takes a node without a readable mark for upstream's, which
// cordons along with the taint. The version is then zero.
func readDrainMark(node *v1.Node) drainMark {
	var mark drainMark
	if json.Unmarshal([]byte(node.Annotations[drainAnnotation]), &mark) != nil {
		return drainMark{Cordoned: true}
	}
	return mark
}

func (d *Drainer) persist(ctx context.Context, try func() error) error {
	return d.retry(ctx, persistTime, time.Second, try)
}

func (d *Drainer) get(ctx context.Context, node *v1.Node) (*v1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	current, err := d.client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && current.UID != node.UID {
		return nil, final{errNodeGone}
	}
	return current, err
}

// edit applies a change to the live node, if change reports that it made one. It
// updates, because upstream's RBAC rules allow no patch.
func (d *Drainer) edit(ctx context.Context, node *v1.Node, change func(*v1.Node) bool) error {
	return d.persist(ctx, func() error {
		current, err := d.get(ctx, node)
		if err != nil || !change(current) {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err = d.client.CoreV1().Nodes().Update(ctx, current, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
}

func (d *Drainer) taint(ctx context.Context, node *v1.Node) error {
	return d.edit(ctx, node, func(node *v1.Node) bool {
		if cluster.HasTaint(node, cluster.DeletionTaint) {
			return false
		}
		mark := drainMark{Version: 1, Cordoned: d.settings.Cordon && !node.Spec.Unschedulable}
		if earlier := readDrainMark(node); earlier.Version == 1 && earlier.Cordoned && node.Spec.Unschedulable {
			mark.Cordoned = true
		}
		node.Spec.Unschedulable = node.Spec.Unschedulable || mark.Cordoned
		node.Spec.Taints = append(node.Spec.Taints, timedTaint(cluster.DeletionTaint, v1.TaintEffectNoSchedule, d.clock.Now()))
		annotate(node, drainAnnotation, mark)
		return true
	})
}

// undo hands a node back, also during a shutdown.
func (d *Drainer) undo(ctx context.Context, node *v1.Node) (lifted bool, _ error) {
	if errors.Is(context.Cause(ctx), ErrSuperseded) {
		return false, nil
	}
	err := d.edit(context.WithoutCancel(ctx), node, func(node *v1.Node) bool {
		_, marked := node.Annotations[drainAnnotation]
		if !marked && !cluster.HasTaint(node, cluster.DeletionTaint) {
			return false
		}
		if readDrainMark(node).Cordoned && !cordonedByOthers(node) {
			node.Spec.Unschedulable = false
		}
		node.Spec.Taints, lifted = without(node.Spec.Taints, cluster.DeletionTaint), true
		delete(node.Annotations, drainAnnotation)
		return true
	})
	if errors.Is(err, errNodeGone) {
		return false, nil
	}
	return lifted, err
}

// cordonedByOthers asks the API server's record of who last set the field.
func cordonedByOthers(node *v1.Node) bool {
	return slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != fieldManager && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:unschedulable"`))
	})
}

func timedTaint(key string, effect v1.TaintEffect, at time.Time) v1.Taint {
	return v1.Taint{Key: key, Value: strconv.FormatInt(at.Unix(), 10), Effect: effect}
}

func without(taints []v1.Taint, key string) []v1.Taint {
	return slices.DeleteFunc(taints, func(taint v1.Taint) bool { return taint.Key == key })
}

func annotate[T drainMark | replacementMark](node *v1.Node, key string, mark T) {
	// Neither type has anything that could fail to encode.
	text, _ := json.Marshal(mark)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, string(text))
}
