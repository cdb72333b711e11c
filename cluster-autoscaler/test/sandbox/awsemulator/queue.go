package awsemulator

import (
	"crypto/md5" //nolint:gosec // SQS sums a message's body with it.
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"
)

// message is in the account's queue.
type message struct {
	id, body        string
	sent, visibleAt time.Time
}

// queueRequest has the fields of every call of SQS that is emulated.
type queueRequest struct {
	QueueName           string
	QueueURL            string `json:"QueueUrl"`
	MaxNumberOfMessages int
	WaitTimeSeconds     int
	VisibilityTimeout   int
	Entries             []struct{ ReceiptHandle string }
}

// Post puts a message into the account's queue.
func (c *Cloud) Post(body string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.post(body)
}

// Queued counts the messages in the queue, hidden ones too.
func (c *Cloud) Queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.messages)
}

func (c *Cloud) post(body string) {
	if c.account.Queue == "" {
		return
	}
	c.posted++
	c.messages = append(c.messages, &message{id: strconv.Itoa(c.posted), body: body, sent: c.clock.Now()})
	c.wakeReaders()
}

func (c *Cloud) wakeReaders() {
	close(c.arrived)
	c.arrived = make(chan struct{})
}

func (c *Cloud) announce(source, kind, detail string) { c.post(c.event(source, kind, detail)) }

// event words what happens now, as EventBridge does.
func (c *Cloud) event(source, kind, detail string) string {
	return fmt.Sprintf(`{"version":"0","id":"event-%d","source":%q,"detail-type":%q,"account":"000000000000","time":%q,"region":%q,"resources":[],"detail":%s}`,
		c.posted, source, kind, c.clock.Now().UTC().Format(time.RFC3339), c.account.Region, detail)
}

func (c *Cloud) readQueueRequest(call Call) (request queueRequest, _ *apiError) {
	if err := json.Unmarshal(call.body, &request); err != nil {
		return request, badParameter("InvalidParameterValue", "%v", err)
	}
	if c.account.Queue == "" || request.QueueName != c.account.Queue && path.Base(request.QueueURL) != c.account.Queue {
		return request, badParameter("QueueDoesNotExist", "The specified queue does not exist.")
	}
	return request, nil
}

func (c *Cloud) getQueueURL(call Call) (string, *apiError) {
	_, failure := c.readQueueRequest(call)
	return fmt.Sprintf(`{"QueueUrl":"http://127.0.0.1/000000000000/%s"}`, c.account.Queue), failure
}

// receiveMessages lets go of the lock while it waits.
func (c *Cloud) receiveMessages(call Call) (string, *apiError) {
	request, failure := c.readQueueRequest(call)
	if failure != nil {
		return "", failure
	}
	type delivery struct {
		ID                  string `json:"MessageId"`
		ReceiptHandle, Body string
		Sum                 string `json:"MD5OfBody"`
		Attributes          map[string]string
	}
	var reply struct{ Messages []delivery }
	for _, m := range c.awaitMessages(call, request) {
		hidden := time.Duration(request.VisibilityTimeout) * time.Second
		m.visibleAt = c.clock.Now().Add(hidden)
		c.after(hidden, c.wakeReaders)
		reply.Messages = append(reply.Messages, delivery{
			ID: m.id, ReceiptHandle: m.id, Body: m.body, Sum: fmt.Sprintf("%x", md5.Sum([]byte(m.body))), //nolint:gosec // As above.
			Attributes: map[string]string{"SentTimestamp": fmt.Sprint(m.sent.UnixMilli())},
		})
	}
	// Strings always encode.
	text, _ := json.Marshal(reply)
	return string(text), nil
}

func (c *Cloud) awaitMessages(call Call, request queueRequest) []*message {
	wait := time.Duration(request.WaitTimeSeconds) * time.Second
	deadline := c.clock.Now().Add(wait)
	c.after(wait, c.wakeReaders)
	for call.Context.Err() == nil {
		now := c.clock.Now()
		visible := slices.DeleteFunc(slices.Clone(c.messages), func(m *message) bool { return now.Before(m.visibleAt) })
		if len(visible) > 0 || !now.Before(deadline) {
			return visible[:min(len(visible), max(1, request.MaxNumberOfMessages))]
		}
		arrived := c.arrived
		c.mu.Unlock()
		select {
		case <-arrived:
		case <-call.Context.Done():
		}
		c.mu.Lock()
	}
	return nil
}

func (c *Cloud) deleteMessages(call Call) (string, *apiError) {
	request, failure := c.readQueueRequest(call)
	if failure != nil {
		return "", failure
	}
	for _, entry := range request.Entries {
		c.messages = slices.DeleteFunc(c.messages, func(m *message) bool { return m.id == entry.ReceiptHandle })
	}
	return `{"Successful":[],"Failed":[]}`, nil
}
