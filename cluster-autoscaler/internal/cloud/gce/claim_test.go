package gce

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/test/sandbox/gceemulator"
)

const countFlag = "--max-autoprovisioned-node-group-count"

// rivalry is two proposed groups under a limit of one.
type rivalry struct {
	*rig
	p             *Provider
	first, second cloud.Group
}

func newRivalry(r *rig) rivalry {
	v := rivalry{rig: r, p: r.provisioner("one")}
	v.p.Provision("one", v.p.currentPolicy().rules, 1)
	proposed := slices.DeleteFunc(slices.Collect(maps.Values(v.loop())), func(g cloud.Group) bool { return g.Origin != cloud.Proposed })
	require.Len(r, proposed, 2)
	v.first, v.second = proposed[0], proposed[1]
	return v
}

// pods has one pod for each of the two groups.
func (rivalry) pods() []*v1.Pod {
	return []*v1.Pod{selecting(smallC3), selecting(map[string]string{v1.LabelInstanceTypeStable: "c3-standard-8-lssd"})}
}

func (v rivalry) loop() map[string]cloud.Group { return v.look(v.p, v.pods()...) }

// create does the part of a launch that comes before its instances.
func (v rivalry) create(g cloud.Group) error {
	_, err := v.p.prepare(v.Context(), g.ID)
	return err
}

// deleteFirst has the first group make way, and runs loops until it has gone.
func (v rivalry) deleteFirst() {
	for began := time.Now(); v.loop()[v.first.Name].Origin == cloud.Created; time.Sleep(time.Second) {
		require.NoError(v, v.p.Tidy(v.Context(), v.first.ID))
		require.Less(v, time.Since(began), defaultEmptyTime)
	}
}

func TestACreationInDoubtCountsAgainstTheLimit(t *testing.T) {
	inProject(t, poolOf(plainBase), func(r *rig) {
		v := newRivalry(r)
		r.meddle(func(call gceemulator.Call, serve func() *http.Response) (*http.Response, error) {
			if call.Action == "instanceGroupManagers.insert" {
				return nil, errReset
			}
			if call.Action == "instanceTemplates.insert" {
				time.Sleep(8 * time.Second)
			}
			return serve(), nil
		})
		require.Error(r, v.create(v.first))
		r.meddle(nil)
		// The doubt runs from the end of the creation, however slow that was.
		time.Sleep(claimLifetime - time.Second)
		v.loop()
		require.ErrorContains(r, v.create(v.second), countFlag)
		time.Sleep(2 * time.Second)
		v.loop()
		require.NoError(r, v.create(v.second))
	})
}

func TestAnUnansweredCreationCountsAfterItsGroupHasComeAndGone(t *testing.T) {
	for action, project := range map[string]gceemulator.Project{"instanceGroupManagers.insert": poolOf(plainBase), "nodePools.create": onGKE(plainBase)} {
		// After one lost try the same launch creates the group, and after all of them the next launch does.
		for _, lost := range []int{0, 1, requestTries.Steps} {
			t.Run(fmt.Sprint(action, " lost ", lost), func(t *testing.T) {
				inProject(t, project, func(r *rig) {
					v, tries := newRivalry(r), 0
					r.meddle(func(call gceemulator.Call, serve func() *http.Response) (*http.Response, error) {
						if call.Action == action && tries < lost {
							tries++
							return nil, errReset
						}
						return serve(), nil
					})
					if lost == requestTries.Steps {
						require.Error(r, v.create(v.first))
					}
					require.NoError(r, v.create(v.first))
					v.deleteFirst()
					if lost > 0 {
						require.ErrorContains(r, v.create(v.second), countFlag)
						time.Sleep(claimLifetime)
						v.loop()
					}
					require.NoError(r, v.create(v.second))
				})
			})
		}
	}
}

func TestAReadFromBeforeADeletionDoesNotEndTheNextCreationsClaim(t *testing.T) {
	inProject(t, poolOf(plainBase), func(r *rig) {
		v := newRivalry(r)
		require.NoError(r, v.create(v.first))
		v.loop()
		v.loop()
		time.Sleep(crowdedEmptyTime)
		_, err := v.p.Read(r.Context(), nil)
		require.NoError(r, err)
		require.NoError(r, v.p.Tidy(r.Context(), v.first.ID))

		r.meddle(func(call gceemulator.Call, serve func() *http.Response) (*http.Response, error) {
			if call.Action == "instanceTemplates.insert" {
				time.Sleep(5 * time.Second)
			}
			return serve(), nil
		})
		created := make(chan error, 1)
		go func() { created <- v.create(v.first) }()
		time.Sleep(time.Second)
		v.p.Propose(r.Context(), v.pods())
		v.loop()
		err = v.create(v.second)
		require.NoError(r, <-created)
		require.ErrorContains(r, err, countFlag)
	})
}

func TestAPoolWhoseCreationFailedCountsBeforeAReadShowsIt(t *testing.T) {
	project := onGKE(plainBase)
	project.GKE = gceemulator.Cluster{PoolTime: time.Second, BrokenPools: 1}
	inProject(t, project, func(r *rig) {
		v := newRivalry(r)
		require.ErrorContains(r, v.create(v.first), "Internal error")
		require.ErrorContains(r, v.create(v.second), countFlag)
		v.deleteFirst()
		require.NoError(r, v.create(v.second))
	})
}
