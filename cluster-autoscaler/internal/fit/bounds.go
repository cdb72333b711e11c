package fit

import "slices"

// A block has 8 nodes, or 8 blocks of the level below.
const (
	blockBits = 3
	levels    = 4
)

func blockShift(level int) int { return blockBits * (level + 1) }

// bound is at least the room of each node of a block. Nodes with mostly CPU left
// are kept apart from the others, or two useless ones would look like a good one.
type bound struct {
	known bool
	rooms [2]struct{ milliCPU, memory int64 }
}

func (b *bound) excludes(needs *Resources) bool {
	return b.known &&
		(b.rooms[0].milliCPU <= needs.MilliCPU || b.rooms[0].memory <= needs.Memory) &&
		(b.rooms[1].milliCPU <= needs.MilliCPU || b.rooms[1].memory <= needs.Memory)
}

func (b *bound) include(node *Node) {
	has := &node.model.allocatable
	milliCPU, memory := max(0, node.free.milliCPU), max(0, node.free.memory)
	room := &b.rooms[0]
	if float64(milliCPU)*float64(has.Memory) > float64(memory)*float64(has.MilliCPU) {
		room = &b.rooms[1]
	}
	// The extra one tells a full node, which still takes a pod without requests, from none.
	room.milliCPU, room.memory = max(room.milliCPU, milliCPU+1), max(room.memory, memory+1)
}

func (b *bound) merge(other *bound) {
	for i := range b.rooms {
		room := &b.rooms[i]
		room.milliCPU, room.memory = max(room.milliCPU, other.rooms[i].milliCPU), max(room.memory, other.rooms[i].memory)
	}
}

// bounds has those of one level, from the first block that was looked at.
type bounds struct {
	first  int
	blocks []bound
}

// at is nil where nothing has been learned.
func (b *bounds) at(block int) *bound {
	if i := block - b.first; i >= 0 && i < len(b.blocks) {
		return &b.blocks[i]
	}
	return nil
}

func (b *bounds) set(block int, learned *bound) {
	if len(b.blocks) == 0 {
		b.first = block
	}
	if block < b.first {
		b.blocks, b.first = slices.Insert(b.blocks, 0, make([]bound, b.first-block)...), block
	}
	for len(b.blocks) <= block-b.first {
		b.blocks = append(b.blocks, bound{})
	}
	b.blocks[block-b.first] = *learned
}
