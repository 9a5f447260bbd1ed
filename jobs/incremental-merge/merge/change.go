package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dualrun/dualrun/shared/transfer"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// change is one row of sqlgen.ChangeColumns, but for the key, which is known once the plan's rules have applied.
type change struct {
	position, unchanged []byte
	time, origin        int64
	deleted             bool
}

func (c change) appendTo(vectors []batch.Vector) {
	vectors[0].AppendBytes(nil)
	vectors[1].AppendBytes(c.position)
	vectors[2].AppendInt(c.time)
	vectors[3].AppendBool(c.deleted)
	vectors[4].AppendBytes(c.unchanged)
	vectors[5].AppendInt(c.origin)
}

// keyer completes staged changes.
type keyer struct {
	schema *arrow.Schema
	key    []int
	hasher fingerprint.Hasher
	texts  batch.Vector
}

func newKeyer(pair *transfer.Pair) *keyer {
	return &keyer{schema: batch.Schema(pair.ChangeColumns()), key: pair.KeyPositions(), texts: batch.NewVector(schema.Of(schema.String))}
}

// join puts a table's rows and their changes side by side, and fills in the keys.
func (k *keyer) join(rows arrow.RecordBatch, changes []arrow.Array) arrow.RecordBatch {
	key := make([]arrow.Array, len(k.key))
	for i, at := range k.key {
		key[i] = rows.Column(at)
	}
	k.hasher.Texts(key, int(rows.NumRows()), k.texts.AppendBytes)
	return array.NewRecordBatch(k.schema, slices.Concat(rows.Columns(), []arrow.Array{k.texts.Take()}, changes[1:]), rows.NumRows())
}
