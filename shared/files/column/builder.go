package column

// A block is emitted at either limit. So few rows stay in the processor's cache.
const (
	BlockRows  = 2 << 10
	BlockBytes = 4 << 20
)

// Builder collects the rows of a table, for the formats that store a row at a time. Give every
// leaf at least one entry, then call EndRows. In each call, rep is 0 at the start of a row and a
// list's Rep at the start of one of its later elements.
type Builder struct {
	Root   *Node
	leaves []*Node
	block  Block
	bytes  int
	emit   Emit
}

// NewBuilder starts blocks of a Settled table.
func NewBuilder(table *Field) *Builder {
	root, leaves := Lay(table)
	return &Builder{Root: root, leaves: leaves, block: Block{Leaves: make([]Leaf, len(leaves))}}
}

// Start begins a file, and forgets what a failed one left behind.
func (b *Builder) Start(emit Emit) {
	b.emit, b.block.Rows, b.bytes = emit, 0, 0
	for i := range b.block.Leaves {
		b.block.Leaves[i].Reset()
	}
}

// Leaf is where a scalar's bytes go.
func (b *Builder) Leaf(node *Node) *Leaf { return &b.block.Leaves[node.First] }

// Value adds a scalar.
func (b *Builder) Value(node *Node, rep byte, value int64) {
	leaf := b.Leaf(node)
	leaf.appendEntry(node.Def, rep, node)
	leaf.Values = append(leaf.Values, value)
	b.bytes += 8
	if node.heldAsBytes {
		b.bytes += int(uint32(value))
	}
}

// Null adds a NULL of any form.
func (b *Builder) Null(node *Node, rep byte) { b.fill(node, node.Def-1, rep) }

// Nulls adds a NULL to each of some rows, in a column that is not nested.
func (b *Builder) Nulls(node *Node, rows int) {
	for range rows {
		b.Null(node, 0)
	}
}

// Empty adds a list or a map without elements.
func (b *Builder) Empty(node *Node, rep byte) { b.fill(node, node.Def, rep) }

func (b *Builder) fill(node *Node, def, rep byte) {
	for i := node.First; i < node.End; i++ {
		b.block.Leaves[i].appendEntry(def, rep, b.leaves[i])
	}
	b.bytes += node.End - node.First
}

// Overflows reports that the current row is certainly too long. Ask within lists, which alone can make a row far larger than it is stored.
func (b *Builder) Overflows() bool { return b.bytes > BlockBytes+MaxRowBytes }

// EndRows completes so many rows.
func (b *Builder) EndRows(count int) error {
	if b.block.Rows += count; b.block.Rows < BlockRows && b.bytes < BlockBytes {
		return nil
	}
	return b.Flush()
}

// Flush emits the rows collected so far.
func (b *Builder) Flush() error {
	defer b.Start(b.emit)
	if b.block.Rows == 0 {
		return nil
	}
	return b.emit(&b.block)
}
