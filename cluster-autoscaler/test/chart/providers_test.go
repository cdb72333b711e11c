package chart

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"ladder.local/cluster-autoscaler/internal/cli"
)

// rights lists what the bindings give the pod's account, as "NAMESPACE verb resource.group[:name]".
// The namespace of a cluster-wide right is *.
func (r release) rights(t *testing.T) sets.Set[string] {
	t.Helper()
	granted := sets.New[string]()
	for key, manifest := range r {
		if !strings.Contains(key, "RoleBinding/") {
			continue
		}
		var binding rbacv1.RoleBinding
		require.NoError(t, yaml.UnmarshalStrict(manifest, &binding))
		require.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Name: r.pod(t).Spec.ServiceAccountName, Namespace: "kube-system"}}, binding.Subjects)
		var role rbacv1.Role
		require.NoError(t, yaml.UnmarshalStrict(r[binding.RoleRef.Kind+"/"+binding.RoleRef.Name], &role))
		require.NotEmpty(t, role.Rules, key)
		require.Equal(t, binding.Namespace, role.Namespace, key)
		scope := binding.Namespace
		if binding.Kind == "ClusterRoleBinding" {
			scope = "*"
		}
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				target := strings.TrimSuffix(resource+"."+strings.Join(rule.APIGroups, ","), ".")
				granted.Insert(grants(scope, strings.Join(rule.Verbs, " "), strings.Join(append([]string{target}, rule.ResourceNames...), ":"))...)
			}
		}
	}
	return granted
}

func grants(scope, verbs string, targets ...string) (all []string) {
	for verb := range strings.FieldsSeq(verbs) {
		for _, target := range targets {
			all = append(all, scope+" "+verb+" "+target)
		}
	}
	return all
}

// flags leaves out those of the default extraArgs, and checks that the binary takes the rest.
func (r release) flags(t *testing.T) []string {
	t.Helper()
	flags := r.container(t).Command[1:]
	require.NoError(t, cli.NewCommand().ParseFlags(flags))
	return slices.DeleteFunc(flags, regexp.MustCompile(`^--(v|logtostderr|stderrthreshold)=`).MatchString)
}

func (r release) variable(t *testing.T, name string) string {
	for _, variable := range r.container(t).Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

// source gives the "secret/key" that the pod finds at a path, or nothing.
func (r release) source(t *testing.T, file string) string {
	for _, mount := range r.container(t).VolumeMounts {
		for _, volume := range r.pod(t).Spec.Volumes {
			if volume.Name == mount.Name && mount.MountPath == path.Dir(file) {
				return volume.Secret.SecretName + "/" + path.Base(file)
			}
		}
	}
	return ""
}

func clusterAPIRights(scope, group string) []string {
	return slices.Concat(
		grants(scope, "get list watch update", "machinedeployments."+group, "machinepools."+group, "machines."+group, "machinesets."+group),
		grants(scope, "get patch update", "machinedeployments/scale."+group, "machinepools/scale."+group),
		grants(scope, "list", "*.infrastructure.cluster.x-k8s.io"))
}

func mcmRights(namespace string) []string {
	return slices.Concat(
		grants(namespace, "get list watch update", "machinedeployments.machine.sapcloud.io"),
		grants(namespace, "list watch", "machines.machine.sapcloud.io", "machinesets.machine.sapcloud.io"),
		grants(namespace, "list", "machineclasses.machine.sapcloud.io"),
		grants(namespace, "get", "deployments.apps:machine-controller-manager"))
}

func TestClusterAPIModes(t *testing.T) {
	const (
		files = `{clusterAPIKubeconfigSecret: demo-kubeconfig, clusterAPIConfigMapsNamespace: scaling, cloudConfigPath: /ignored,
 clusterAPICloudConfigPath: /management/config, extraVolumeSecrets: {management: {name: access, mountPath: /management}}}`
		workload, management, own = "--kubeconfig=/etc/kubernetes/value", "--cloud-config=/management/config", "--namespace=kube-system"
	)
	nodes, machines := sets.List(render(t, "ca", discovery).rights(t)), clusterAPIRights("*", "cluster.x-k8s.io")
	for mode, want := range map[string]struct{ flags, rights []string }{
		"incluster-incluster":   {[]string{own}, slices.Concat(nodes, machines)},
		"incluster-kubeconfig":  {[]string{own, management}, nodes},
		"kubeconfig-incluster":  {[]string{"--namespace=scaling", workload, "--clusterapi-cloud-config-authoritative"}, machines},
		"kubeconfig-kubeconfig": {[]string{own, workload, management}, nil},
		"single-kubeconfig":     {[]string{own, workload}, nil},
	} {
		t.Run(mode, func(t *testing.T) {
			r := render(t, "ca", "clusterapi.yaml", files, "clusterAPIMode: "+mode)
			assert.ElementsMatch(t, append(want.flags, "--cloud-provider=clusterapi", "--node-group-auto-discovery=clusterapi:clusterName=demo"), r.flags(t))
			assert.ElementsMatch(t, want.rights, sets.List(r.rights(t)))
			assert.Equal(t, "demo-kubeconfig/value", r.source(t, "/etc/kubernetes/value"))
			assert.Equal(t, "access/config", r.source(t, "/management/config"))
		})
	}
}

func TestClusterAPIDiscovery(t *testing.T) {
	const flag = "--node-group-auto-discovery=clusterapi:"
	for values, want := range map[string][]string{
		`autoDiscovery: {clusterName: "{{ .Release.Name }}", namespace: fleet, labels: [{a: b}, {centre: 1234567, spot: true}]}`: {
			flag + "clusterName=ca,namespace=fleet,a=b,centre=1234567,spot=true",
		},
		"autoDiscovery: {labels: [{a: b}]}":                        {flag + "a=b"},
		`extraArgs: {node-group-auto-discovery: "clusterapi:"}`:    {flag},
		"autoscalingGroups: [{name: any, minSize: 0, maxSize: 1}]": nil,
	} {
		assert.ElementsMatch(t, want, render(t, "ca", "cloudProvider: clusterapi", values).flags(t)[2:], values)
	}
}

func TestMCMRunsInEitherCluster(t *testing.T) {
	const target, control = "mcm: {targetKubeconfig: {secret: shoot}}", "mcm: {controlKubeconfig: {secret: seed, key: config}}"
	nodes, machines := sets.List(render(t, "ca", discovery).rights(t)), mcmRights("shoot--demo")
	for name, c := range map[string]struct {
		values          []string
		target, control string
		rights          []string
	}{
		"both in one":   {rights: slices.Concat(nodes, machines)},
		"control":       {values: []string{target}, target: "shoot/kubeconfig", rights: machines},
		"target":        {values: []string{control}, control: "seed/config", rights: nodes},
		"neither":       {values: []string{target, control}, target: "shoot/kubeconfig", control: "seed/config"},
		"own flag":      {values: []string{"customArgs: [--kubeconfig, /own]"}, rights: machines},
		"own variables": {values: []string{"extraEnv: {TARGET_KUBECONFIG: /own, CONTROL_KUBECONFIG: /other}"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := render(t, "ca", append(c.values, "mcm.yaml")...)
			command := cli.NewCommand()
			require.NoError(t, command.ParseFlags(r.flags(t)))
			assert.Subset(t, r.flags(t), []string{"--cloud-provider=mcm", "--nodes=0:5:shoot--demo.pool"})
			assert.Equal(t, "shoot--demo", r.variable(t, "CONTROL_NAMESPACE"))
			assert.Equal(t, c.target, r.source(t, command.Flag("kubeconfig").Value.String()))
			assert.Equal(t, c.control, r.source(t, r.variable(t, "CONTROL_KUBECONFIG")))
			assert.ElementsMatch(t, c.rights, sets.List(r.rights(t)))
		})
	}
}

func TestNamespacesOutsideKubeSystem(t *testing.T) {
	const group = "--set=cloudProvider=mcm,autoscalingGroups[0].name=pool,autoscalingGroups[0].minSize=0,autoscalingGroups[0].maxSize=5"
	const remote = "--set=cloudProvider=clusterapi,autoDiscovery.namespace=fleet,clusterAPIKubeconfigSecret=demo,clusterAPIMode="
	for values, want := range map[string][]string{
		group: {"--namespace=fleet", "--nodes=0:5:fleet.pool"},
		group + ",mcm.targetKubeconfig.secret=shoot": {"--namespace=kube-system", "--nodes=0:5:fleet.pool"},
		remote + "kubeconfig-incluster":              {"--namespace=kube-system"},
		remote + "single-kubeconfig":                 {"--namespace=fleet"},
	} {
		text, err := Helm(t, "template", "ca", Dir, "--namespace=fleet", values)
		require.NoError(t, err)
		assert.Subset(t, parse(t, text).flags(t), want, values)
	}
}

func TestAProviderAddsOnlyItsOwnRights(t *testing.T) {
	const namespaced, dryRun = "rbac: {clusterScoped: false}", "dryRun: true"
	reads := func(rights []string) []string {
		return slices.DeleteFunc(rights, regexp.MustCompile(` (update|patch) |/scale`).MatchString)
	}
	for _, c := range []struct {
		provider, values string
		want             []string
	}{
		{"clusterapi", "extraEnv: {CAPI_GROUP: cluster.example.com}", clusterAPIRights("*", "cluster.example.com")},
		{"clusterapi", namespaced, clusterAPIRights("kube-system", "cluster.x-k8s.io")},
		{"clusterapi", dryRun, reads(clusterAPIRights("*", "cluster.x-k8s.io"))},
		{"mcm", namespaced, mcmRights("shoot--demo")},
		{"mcm", dryRun, reads(mcmRights("shoot--demo"))},
		{"kwok", "{}", grants("*", "create delete", "nodes")},
		{"kwok", namespaced, nil},
		{"kwok", dryRun, nil},
	} {
		t.Run(c.provider+" "+c.values, func(t *testing.T) {
			usual := sets.List(render(t, "ca", discovery, c.values).rights(t))
			assert.ElementsMatch(t, append(usual, c.want...), sets.List(render(t, "ca", c.provider+".yaml", c.values).rights(t)))
		})
	}
}

func TestAProvidersDryRunSharesNoObject(t *testing.T) {
	for _, values := range []string{"clusterapi.yaml", "mcm.yaml", "kwok.yaml"} {
		live, trial := render(t, "ca", values, "fullnameOverride: fixed"), render(t, "trial", values, "{fullnameOverride: fixed, dryRun: true}")
		assert.Len(t, trial, len(live), values)
		assert.Empty(t, sets.KeySet(live).Intersection(sets.KeySet(trial)), values)
	}
}

// kwokTemplates follows the pod's variable to the settings, and those to the templates.
func (r release) kwokTemplates(t *testing.T) []v1.Node {
	t.Helper()
	data := func(name string) map[string]string {
		var configMap v1.ConfigMap
		require.NoError(t, yaml.UnmarshalStrict(r["ConfigMap/"+name], &configMap))
		require.Equal(t, "kube-system", configMap.Namespace, "ConfigMap %q", name)
		return configMap.Data
	}
	var settings struct{ Configmap struct{ Name string } }
	require.NoError(t, yaml.Unmarshal([]byte(data(r.variable(t, "KWOK_PROVIDER_CONFIGMAP"))["config"]), &settings))
	// By way of JSON, since the YAML library would turn a number into the text that a field wants.
	text, err := yaml.YAMLToJSONStrict([]byte(data(settings.Configmap.Name)["templates"]))
	require.NoError(t, err)
	list := object[v1.NodeList](t, release{"templates": text}, "templates")
	require.Equal(t, "List", list.Kind)
	return list.Items
}

func TestKwoksTemplatesShowTheSpotSplit(t *testing.T) {
	for _, values := range []string{"{}", "dryRun: true", "kwokConfigMapName: settings", "image: {tag: v1.36.1}"} {
		r := render(t, "ca", "cloudProvider: kwok", values)
		var offers []string
		for _, node := range r.kwokTemplates(t) {
			offers = append(offers, strings.Join([]string{
				node.Labels["kwok-nodegroup"], node.Labels["karpenter.sh/capacity-type"], node.Labels[v1.LabelInstanceTypeStable],
				node.Status.Capacity.Cpu().String(), node.Annotations["ladder.local/price"], node.Annotations["ladder.local/stock"],
			}, " "))
			assert.ElementsMatch(t, []v1.ResourceName{"cpu", "memory", "pods"}, slices.Collect(maps.Keys(node.Status.Allocatable)))
		}
		assert.Equal(t, []string{
			"spot-large spot m6i.24xlarge 96 1.70 0",
			"spot-small spot m6i.12xlarge 48 0.85 ",
			"on-demand-large on-demand m6i.24xlarge 96 4.608 ",
		}, offers, values)
	}
}

func TestValuesReplaceKwoksConfigMaps(t *testing.T) {
	nodes := render(t, "ca", "kwok.yaml", `kwok: {templates: [{metadata: {name: a, labels: {kwok-nodegroup: 7},
 annotations: {ladder.local/stock: 1000000, ladder.local/price: 0.5, note: "{{ b }}"}}}]}`).kwokTemplates(t)
	require.Len(t, nodes, 1)
	assert.Equal(t, "Node", nodes[0].Kind)
	assert.Equal(t, map[string]string{"kwok-nodegroup": "7"}, nodes[0].Labels)
	assert.Equal(t, map[string]string{"ladder.local/stock": "1000000", "ladder.local/price": "0.5", "note": "{{ b }}"}, nodes[0].Annotations)

	r := render(t, "ca", "kwok.yaml", `kwok: {templates: "# {{ a }}\n---\nb: \"c\" "}`)
	assert.Equal(t, "# {{ a }}\n---\nb: \"c\" ", object[v1.ConfigMap](t, r, "ConfigMap/kwok-provider-templates").Data["templates"])

	r = render(t, "ca", "kwok.yaml", "kwok: {settings: {readNodesFrom: cluster, nodegroups: {fromNodeAnnotationKey: pool}}}")
	assert.YAMLEq(t, "{readNodesFrom: cluster, nodegroups: {fromNodeAnnotationKey: pool}}", object[v1.ConfigMap](t, r, "ConfigMap/").Data["config"])
}

func TestMistakesInAProvidersValuesNameTheFix(t *testing.T) {
	const grouped = "nodegroups: {fromNodeLabelKey: pool}"
	for _, c := range [][3]string{
		{"clusterapi", "clusterAPIMode: incluster", "Use one of incluster-incluster, "},
		{"clusterapi", `autoDiscovery: {clusterName: ""}`, "Set autoDiscovery.clusterName"},
		{"clusterapi", "autoDiscovery: {labels: [a=b]}", "/autoDiscovery/labels/0"},
		{"clusterapi", "clusterAPIMode: single-kubeconfig", "Name its Secret in clusterAPIKubeconfigSecret"},
		{"clusterapi", "clusterAPIMode: incluster-kubeconfig", "Mount it with extraVolumeSecrets"},
		{"clusterapi", "{clusterAPIMode: single-kubeconfig, clusterAPIKubeconfigSecret: a, clusterAPIWorkloadKubeconfigPath: /b}", "end in /value"},
		{"mcm", "autoscalingGroups: []", "List the MachineDeployments in autoscalingGroups"},
		{"mcm", "autoscalingGroups: [{name: shoot--demo.pool, minSize: 0, maxSize: 1}]", "its namespace in mcm.controlNamespace"},
		{"mcm", "extraEnv: {CONTROL_NAMESPACE: other}", "Set mcm.controlNamespace"},
		{"mcm", "mcm: {targetKubeconfig: {name: shoot}}", "/mcm/targetKubeconfig"},
		{"mcm", "image: {tag: v1.35.1}", "cloudProvider=mcm needs Ladder"},
		{"kwok", `kwok: {settings: "a: ["}`, "kwok.settings is no YAML map"},
		{"kwok", "kwok: {settings: {nodes: {skipTaint: true}}}", "Give it readNodesFrom"},
		{"kwok", "kwok: {settings: {readNodesFrom: cluster}}", "Give it one of nodegroups."},
		{"kwok", "kwok: {settings: {readNodesFrom: configmap, " + grouped + "}}", "Give it configmap.name"},
		{"kwok", "kwok: {templates: text, settings: {readNodesFrom: cluster, " + grouped + "}}", "set readNodesFrom: configmap"},
		{"kwok", "kwokConfigMapName: kwok-provider-templates", "Choose another kwokConfigMapName"},
	} {
		t.Run(c[2], func(t *testing.T) {
			_, err := template(t, "ca", c[0]+".yaml", c[1])
			assert.ErrorContains(t, err, c[2])
		})
	}
}

func TestOtherProvidersValuesChangeNothing(t *testing.T) {
	const others = `{clusterAPIMode: single-kubeconfig, clusterAPIKubeconfigSecret: a, kwokConfigMapName: 1,
 autoDiscovery: {namespace: b, labels: {c: d}}, mcm: {targetKubeconfig: {secret: e}}}`
	assert.Equal(t, render(t, "ca", "aws.yaml"), render(t, "ca", "aws.yaml", others))
	for _, provider := range []string{"clusterapi", "mcm", "kwok"} {
		assert.Equal(t, render(t, "ca", expanderServer), render(t, "ca", expanderServer, "cloudProvider: "+provider), provider)
	}
}

func TestTheDocsExamplesRender(t *testing.T) {
	page, err := os.ReadFile("../../../docs/chart.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(cloudProvider: (\\w+).*?)```").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.Contains(t, render(t, "ca", example[1]).flags(t), "--cloud-provider="+example[2])
	}
}
