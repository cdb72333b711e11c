package fit

import "math/bits"

// counts are by domain. Zones get by with the array. Hosts need a table, and a
// Go map there took a fifth of a plan with anti-affinity.
type counts struct {
	// many is open-addressed, and its length a power of two. An entry stays when
	// it falls to zero, until the table is rebuilt.
	many []count
	used int32
	// occupied counts the domains that are not at zero.
	occupied int
	few      [8]int32
}

type count struct {
	domain domain
	n      int32
}

func (c *counts) in(d domain) int32 {
	switch {
	case int(d) < len(c.few):
		return c.few[d]
	case c.many == nil:
		return 0
	default:
		return c.entry(d).n
	}
}

// entry returns the domain's, or else the free one where it belongs.
func (c *counts) entry(d domain) *count {
	const goldenRatio = 0x9e3779b9
	for i := uint32(d) * goldenRatio >> bits.LeadingZeros32(uint32(len(c.many)-1)); ; i++ {
		if e := &c.many[int(i)&(len(c.many)-1)]; e.domain == d || e.domain == unknown {
			return e
		}
	}
}

// add returns the count before.
func (c *counts) add(d domain, sign int32) int32 {
	n := c.counter(d)
	before := *n
	if *n += sign; before == 0 || *n == 0 {
		c.occupied += int(sign)
	}
	return before
}

func (c *counts) counter(d domain) *int32 {
	if int(d) < len(c.few) {
		return &c.few[d]
	}
	if int(c.used) >= len(c.many)/2 {
		c.rebuild()
	}
	e := c.entry(d)
	if e.domain == unknown {
		e.domain = d
		c.used++
	}
	return &e.n
}

func (c *counts) rebuild() {
	var buffer [64]count
	live := buffer[:0]
	for _, e := range c.many {
		if e.n != 0 {
			live = append(live, e)
		}
	}
	if size := 4 << bits.Len(uint(len(live))); size > len(c.many) {
		c.many = make([]count, size)
	} else {
		clear(c.many)
	}
	for _, e := range live {
		*c.entry(e.domain) = e
	}
	c.used = int32(len(live))
}
