package aws

import (
	"errors"
	"fmt"
	"time"
)

// denialLifetime is how long a denied action is not tried again.
const denialLifetime = time.Hour

var errDenied = errors.New("IAM does not allow it")

func (p *Provider) isDenied(action string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	at, denied := p.deniedAt[action]
	return denied && p.clock.Since(at) < denialLifetime
}

func (p *Provider) deny(action, resource, loss string) {
	p.warnings.Add(action, "IAM denies %s, so %s", action, loss)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.deniedAt == nil {
		p.deniedAt = map[string]time.Time{}
	}
	p.deniedAt[action+resource] = p.clock.Now()
}

// optional makes a call that we can do without. A denial costs one warning that
// says what is lost, and comes back as errDenied.
func optional[T any](p *Provider, action, loss string, call func() (T, error)) (T, error) {
	return optionalFor(p, action, "", loss, call)
}

// optionalFor is optional for an action that a policy may grant on some resources only.
func optionalFor[T any](p *Provider, action, resource, loss string, call func() (T, error)) (result T, err error) {
	if p.isDenied(action + resource) {
		return result, errDenied
	}
	if result, err = call(); isDenial(codeOf(err)) {
		p.deny(action, resource, loss)
		return result, errDenied
	} else if err != nil {
		return result, fmt.Errorf("%s: %w", action, err)
	}
	return result, nil
}

// unlessDenied is nil for a denial.
func unlessDenied(err error) error {
	if errors.Is(err, errDenied) {
		return nil
	}
	return err
}
