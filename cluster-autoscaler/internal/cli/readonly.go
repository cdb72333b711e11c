package cli

import (
	"context"
	"errors"
	"net/http"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// The loop makes no write in a dry run. What is here keeps that so if it ever did.
var errDryRun = errors.New("a dry run changes nothing")

type readingTransport struct{ next http.RoundTripper }

func onlyReads(next http.RoundTripper) http.RoundTripper { return readingTransport{next} }

func (t readingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, errDryRun
	}
	return t.next.RoundTrip(request)
}

// readingProvider is no Tidier, whatever it wraps.
type readingProvider struct{ cloud.Provider }

func (readingProvider) Launch(context.Context, string, string, int) error       { return errDryRun }
func (readingProvider) Terminate(context.Context, string, []cloud.Victim) error { return errDryRun }
func (readingProvider) Withdraw(context.Context, string, int) error             { return errDryRun }
