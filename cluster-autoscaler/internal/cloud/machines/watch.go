package machines

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
)

const byOwner = "owner"

// caches has an informer's store for each resource and namespace. What is in
// them is never written back, so it need not be whole.
type caches map[schema.GroupVersionResource][]cache.Indexer

func watch(ctx context.Context, client dynamic.Interface, scope Scope) (caches, error) {
	c := caches{}
	var synced []cache.InformerSynced
	for _, resource := range append(slices.Collect(maps.Values(scope.Scalable)), scope.Sets, scope.Machines) {
		if c[resource] != nil {
			continue
		}
		for _, namespace := range scope.Namespaces {
			// An informer would retry a lack of rights for ever.
			if err := probe(ctx, client.Resource(resource).Namespace(namespace)); err != nil {
				return nil, fmt.Errorf("cannot list %s; check the kubeconfig and RBAC: %w", resource.GroupResource(), err)
			}
			informer := dynamicinformer.NewFilteredDynamicInformer(client, resource, namespace, 0, cache.Indexers{byOwner: ownerKeys}, nil).Informer()
			if err := informer.SetTransform(slim); err != nil {
				return nil, fmt.Errorf("watching %s: %w", resource.GroupResource(), err)
			}
			go informer.RunWithContext(ctx)
			c[resource], synced = append(c[resource], informer.GetIndexer()), append(synced, informer.HasSynced)
		}
	}
	cache.WaitForCacheSync(ctx.Done(), synced...)
	return c, ctx.Err()
}

func probe(ctx context.Context, resource dynamic.ResourceInterface) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := resource.List(ctx, metav1.ListOptions{Limit: 1})
	return err
}

func slim(item any) (any, error) {
	if o, ok := item.(*Object); ok {
		o.SetManagedFields(nil)
		if o.GetKind() == MachineKind {
			for _, field := range []string{"conditions", "v1beta2", "addresses", "nodeInfo", "lastKnownState"} {
				unstructured.RemoveNestedField(o.Object, "status", field)
			}
		}
	}
	return item, nil
}

func keyOf(o *Object) string { return o.GetNamespace() + "/" + o.GetKind() + "/" + o.GetName() }

func ownerKeys(item any) (keys []string, _ error) {
	o := item.(*Object)
	for _, owner := range o.GetOwnerReferences() {
		keys = append(keys, o.GetNamespace()+"/"+owner.Kind+"/"+owner.Name)
	}
	return keys, nil
}

func (c caches) all(resource schema.GroupVersionResource) (objects []*Object) {
	for _, store := range c[resource] {
		for _, item := range store.List() {
			objects = append(objects, item.(*Object))
		}
	}
	return objects
}

// ownedBy is a finder.
func (c caches) ownedBy(resource schema.GroupVersionResource, owners []*Object) (objects []*Object, _ error) {
	for _, store := range c[resource] {
		for _, owner := range owners {
			items, err := store.ByIndex(byOwner, keyOf(owner))
			if err != nil {
				return nil, fmt.Errorf("finding the %s of %s: %w", resource.Resource, Describe(owner), err)
			}
			for _, item := range items {
				objects = append(objects, item.(*Object))
			}
		}
	}
	return objects, nil
}
