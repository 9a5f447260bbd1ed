package column

import (
	"slices"

	"github.com/dualrun/dualrun/shared/value/spelling"
)

// TextRows is how many rows are parsed together, a column at a time. Their text stays in the processor's cache.
const TextRows = 64

// Texts is what some rows have in one of a table's own columns.
type Texts struct {
	// Values leaves out the NULLs.
	Values []string
	// Filled has a 1 for each row with a value, and a 0 for each NULL, which are that column's levels.
	Filled []byte
}

// AddTexts parses a column's values in the rows that EndRows will complete, and tells whether all were usual ones.
// If the type does not hold one of them exactly, unfit is its row. Otherwise it is -1.
func (b *Builder) AddTexts(node *Node, texts Texts, style *spelling.Style) (usual bool, unfit int) {
	if len(texts.Values) == 0 {
		b.Nulls(node, len(texts.Filled))
		return true, -1
	} else if node.Form != Scalar {
		return false, texts.rowOf(0)
	}
	leaf := b.Leaf(node)
	count, valuesBefore, dataBefore := len(texts.Values), len(leaf.Values), len(leaf.Data)
	leaf.Def = append(leaf.Def, texts.Filled...)
	leaf.Values = slices.Grow(leaf.Values, count)[:valuesBefore+count]
	values := leaf.Values[valuesBefore:]
	at := leaf.parseUsual(texts.Values, values, &node.Type, style)
	usual = at == count
	for ; at < count; at++ {
		value, ok := leaf.Parse(texts.Values[at], &node.Type, style)
		if !ok {
			return false, texts.rowOf(at)
		}
		values[at] = value
	}
	b.bytes += len(texts.Filled) + 8*count + len(leaf.Data) - dataBefore
	return usual, -1
}

func (t Texts) rowOf(value int) (row int) {
	for ; t.Filled[row] == 0 || value > 0; row++ {
		value -= int(t.Filled[row])
	}
	return row
}
