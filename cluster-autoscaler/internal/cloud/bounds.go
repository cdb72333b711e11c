package cloud

import (
	"fmt"
	"strconv"
	"strings"
)

// Bounds are a group's least and greatest size.
type Bounds struct{ Min, Max int }

// ParseNodes reads the min:max:name values of --nodes. identify turns a name
// into the provider's key for the group.
func ParseNodes[K comparable](values []string, example string, identify func(name string) (K, error)) (map[K]Bounds, error) {
	groups := map[K]Bounds{}
	for _, text := range values {
		parts := append(strings.SplitN(strings.TrimSpace(text), ":", 3), "", "")
		least, errMin := strconv.Atoi(parts[0])
		most, errMax := strconv.Atoi(parts[1])
		if errMin != nil || errMax != nil || least < 0 || most < least || parts[2] == "" {
			return nil, fmt.Errorf("--nodes=%s: give min:max:name with 0 <= min <= max, such as %s", text, example)
		}
		key, err := identify(parts[2])
		if err != nil {
			return nil, fmt.Errorf("--nodes=%s: %w", text, err)
		}
		if earlier, twice := groups[key]; twice && earlier != (Bounds{least, most}) {
			return nil, fmt.Errorf("--nodes names %s twice, with different bounds; keep one", parts[2])
		}
		groups[key] = Bounds{least, most}
	}
	return groups, nil
}
