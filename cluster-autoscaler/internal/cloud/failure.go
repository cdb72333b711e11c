package cloud

// Scope says how far a failure reaches.
type Scope int

const (
	// ScopeOffering is a stock-out, or a failure of unknown reach.
	ScopeOffering Scope = iota
	// ScopeQuota also stops offerings of the same quota that are no smaller.
	ScopeQuota
	// ScopeSubnet stops every offering in the subnet.
	ScopeSubnet
	// ScopeGroup stops every offering of the cloud group.
	ScopeGroup
	// ScopeThrottled stops nothing: the cloud only asks us to slow down.
	ScopeThrottled
)

// Codes for failures that the cloud gave no code of its own.
const (
	CodeRefused = "cloudProviderError"
	CodeTimeout = "timeout"
)

// Failure is the cloud's definite word that capacity will not come.
type Failure struct {
	Scope Scope
	// Code is short and from a small set, since it labels metrics.
	Code    string
	Message string
	// OutOfResource tells a shortage from a fault.
	OutOfResource bool
	// Launched counts the instances that a launch got before it failed.
	Launched int
}

func (f *Failure) Error() string {
	if f.Message == "" {
		return f.Code
	}
	return f.Message
}

// TryAgain is for a launch that was never sent. It says nothing about stock, so
// the pods should not step down.
func TryAgain(err error) error {
	return &Failure{Scope: ScopeThrottled, Code: CodeRefused, Message: err.Error()}
}
