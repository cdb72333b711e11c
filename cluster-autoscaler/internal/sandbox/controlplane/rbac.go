package controlplane

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/yaml"
)

const (
	autoscalerUser = "cluster-autoscaler"
	auditLog       = "audit.log"
	// Only the autoscaler ever runs as a ServiceAccount here.
	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, users: [` + autoscalerUser + `]}
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
`
)

//go:embed rbac.yaml
var rbacRules []byte

// grant gives the autoscaler's user its rights, and waits for them to apply.
func (p *Plane) grant(ctx context.Context) error {
	var rules struct{ Cluster, Namespace []rbacv1.PolicyRule }
	if err := yaml.UnmarshalStrict(rbacRules, &rules); err != nil {
		return fmt.Errorf("reading the RBAC rules: %w", err)
	}
	name, namespaced := metav1.ObjectMeta{Name: autoscalerUser}, metav1.ObjectMeta{Name: autoscalerUser, Namespace: metav1.NamespaceSystem}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: autoscalerUser}}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: autoscalerUser}
	}
	err := errors.Join(
		p.Apply(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: rules.Cluster}),
		p.Apply(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: role("ClusterRole")}),
		p.Apply(ctx, &rbacv1.Role{ObjectMeta: namespaced, Rules: rules.Namespace}),
		p.Apply(ctx, &rbacv1.RoleBinding{ObjectMeta: namespaced, Subjects: subjects, RoleRef: role("Role")}))
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "list", Resource: "nodes"}, {Verb: "create", Resource: "configmaps", Namespace: metav1.NamespaceSystem},
	} {
		if err != nil {
			break
		}
		err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startLimit, true, func(ctx context.Context) (bool, error) {
			review, err := p.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{User: autoscalerUser, ResourceAttributes: &right},
			}, metav1.CreateOptions{})
			return err == nil && review.Status.Allowed, err
		})
	}
	return err
}

// Forbidden lists the autoscaler's requests that the API server has forbidden.
func (p *Plane) Forbidden() []string {
	// The log does not exist before the first request.
	log, _ := os.ReadFile(filepath.Join(p.dir, auditLog))
	var forbidden []string
	for line := range bytes.Lines(log) {
		var event auditv1.Event
		if bytes.Contains(line, []byte("403")) && json.Unmarshal(line, &event) == nil &&
			event.ResponseStatus != nil && event.ResponseStatus.Code == http.StatusForbidden {
			forbidden = append(forbidden, fmt.Sprintf("the API server forbade %s %s", event.Verb, event.RequestURI))
		}
	}
	return forbidden
}
