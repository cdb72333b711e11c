package aws

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

const (
	// warningTime is how far ahead EC2 warns of an interruption.
	warningTime = 2 * time.Minute
	// noticeLifetime is how long a notice stands once the end is due. An instance that outlives it has been started again.
	noticeLifetime = 5 * time.Minute

	terminateTransition = "autoscaling:EC2_INSTANCE_TERMINATING"
)

// event is a message in the queue, as EventBridge writes it. A lifecycle hook that sends to the queue itself has no envelope.
type event struct {
	Type   string    `json:"detail-type"`
	Time   time.Time `json:"time"`
	Detail struct {
		InstanceID string `json:"instance-id"`
		Action     string `json:"instance-action"`
		State      string `json:"state"`
		healthDetail
		lifecycleDetail
	} `json:"detail"`
	lifecycleDetail
}

type healthDetail struct {
	ARN      string `json:"eventArn"`
	Service  string `json:"service"`
	Category string `json:"eventTypeCategory"`
	Status   string `json:"statusCode"`
	Start    string `json:"startTime"`
	Entities []struct {
		ID string `json:"entityValue"`
	} `json:"affectedEntities"`
}

type lifecycleDetail struct {
	Transition string `json:"LifecycleTransition"`
	Instance   string `json:"EC2InstanceId"`
	Group      string `json:"AutoScalingGroupName"`
	Hook       string `json:"LifecycleHookName"`
}

// news is what one message says.
type news struct {
	// instances is empty for a message that is of no use to anybody.
	instances []string
	// subject is the same for the repeats and the updates of one event.
	subject string
	// heardNotice has no kind for a rebalance recommendation.
	heardNotice
	// hook has no name unless the instance waits for us.
	hook hook
}

// heardNotice is a notice from the queue.
type heardNotice struct {
	kind     cloud.NoticeKind
	deadline time.Time
	// issued orders the updates of one event. lapses is zero for an end that cannot be called off.
	issued, lapses time.Time
}

func (n heardNotice) stands(now time.Time) bool {
	return n.kind != "" && (n.lapses.IsZero() || now.Before(n.lapses))
}

// readMessage takes the time at which the message was sent, for an event that has none.
func readMessage(body string, sent time.Time) (news, error) {
	var e event
	if err := json.Unmarshal([]byte(body), &e); err != nil {
		return news{}, fmt.Errorf("it is no EventBridge event: %w", err)
	}
	detail, at := e.Detail, cmp.Or(e.Time, sent)
	n := news{instances: []string{detail.InstanceID}, subject: e.Type, heardNotice: heardNotice{issued: at}}
	switch lifecycle := cmp.Or(detail.lifecycleDetail, e.lifecycleDetail); {
	case lifecycle.Transition == terminateTransition:
		n.instances = []string{lifecycle.Instance}
		n.subject = "hook " + lifecycle.Hook
		n.kind = cloud.Termination
		n.hook = hook{group: lifecycle.Group, name: lifecycle.Hook}
	case e.Type == "EC2 Spot Instance Interruption Warning", e.Type == "EC2 Capacity Reservation Instance Interruption Warning":
		n.kind = cloud.Reclaim
		n.deadline = at.Add(warningTime)
		if detail.Action == "hibernate" {
			// Hibernation begins at once.
			n.deadline = at
		}
		n.lapses = n.deadline.Add(noticeLifetime)
	case e.Type == "EC2 Instance State-change Notification" && slices.Contains([]string{"stopping", "stopped", "shutting-down", "terminated"}, detail.State):
		n.kind = cloud.Termination
		n.deadline = at
		n.lapses = at.Add(noticeLifetime)
	case e.Type == "EC2 Instance State-change Notification":
		// An instance that runs again has outlived the notice of its stop.
		n.kind = cloud.Termination
		n.lapses = at
	case e.Type == "EC2 Instance Rebalance Recommendation":
	case e.Type == "AWS Health Event" && detail.Service == "EC2" && detail.Category == "scheduledChange":
		return readHealth(detail.healthDetail, at)
	default:
		return news{}, nil
	}
	if n.instances[0] == "" {
		return news{}, errors.New("it names no instance")
	}
	return n, nil
}

func readHealth(detail healthDetail, at time.Time) (news, error) {
	// This is RFC 1123 with a day of one or two digits.
	start, err := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", detail.Start)
	if err != nil {
		return news{}, errors.New("its startTime is no date")
	}
	n := news{subject: detail.ARN, heardNotice: heardNotice{kind: cloud.Maintenance, deadline: start, issued: at, lapses: start.Add(noticeLifetime)}}
	if detail.Status == "closed" {
		n.lapses = at
	}
	for _, entity := range detail.Entities {
		n.instances = append(n.instances, entity.ID)
	}
	return n, nil
}
