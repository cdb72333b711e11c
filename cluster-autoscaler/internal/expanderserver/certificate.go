package expanderserver

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/userfile"
)

// certificate is read again for each connection. Those are rare, and no watch
// can then miss how a mounted Secret swaps its files.
type certificate struct {
	certFile, keyFile string
	clock             clock.PassiveClock
	good              atomic.Pointer[tls.Certificate]
}

// load returns the last good pair along with an error, as when only one of the
// two files has been renewed yet.
func (c *certificate) load() (*tls.Certificate, error) {
	chain, err := userfile.Read(c.certFile)
	if err != nil {
		return c.good.Load(), fmt.Errorf("--tls-cert-file: %w", err)
	}
	key, err := userfile.Read(c.keyFile)
	if err != nil {
		return c.good.Load(), fmt.Errorf("--tls-private-key-file: %w", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return c.good.Load(), fmt.Errorf("--tls-cert-file and --tls-private-key-file must be a PEM certificate and its key: %w", err)
	}
	if expiry := pair.Leaf.NotAfter; c.clock.Now().After(expiry) {
		return c.good.Load(), fmt.Errorf("--tls-cert-file expired on %s, so no client would accept it; renew it", expiry.Format(time.DateOnly))
	}
	c.good.Store(&pair)
	return &pair, nil
}
