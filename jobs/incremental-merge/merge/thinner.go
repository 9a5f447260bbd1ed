package merge

import (
	"hash/maphash"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// thinnerBytes is how much of a stream each reader looks at together.
const thinnerBytes = 16 << 20

// thinner leaves out the changes that a later one nearby overwrites, so that a busy row is staged once.
// It decides nothing: whatever the table's history holds, the warehouse would not have chosen those changes.
type thinner struct {
	waiting, thinned *batch.Builder
	emit             batch.Emit
	bytes            int // of those waiting

	latest  latestRows
	dropped []bool
	kept    []int32
}

func newThinner(columns schema.Columns, emit batch.Emit) *thinner {
	return &thinner{waiting: batch.NewBuilder(columns, nil), thinned: batch.NewBuilder(columns, emit), emit: emit}
}

func (t *thinner) add(changes arrow.RecordBatch) error {
	if batch.Size(changes) > batch.LongBytes { // not worth two more copies
		return t.emit(changes)
	}
	if t.bytes = t.waiting.Hold(changes); t.bytes < thinnerBytes {
		return nil
	}
	return t.flush()
}

func (t *thinner) flush() error {
	changes := t.waiting.Take()
	t.bytes = 0
	if err := t.thinned.AddRows(changes, t.needed(changesIn(changes.Columns()))); err != nil {
		return err
	}
	return t.thinned.Flush()
}

// needed gives the rows that have to be staged.
func (t *thinner) needed(c changeArrays) []int32 {
	t.latest.reset(c.key.Len())
	t.dropped = append(t.dropped[:0], make([]bool, c.key.Len())...)
	for row := range c.key.Len() {
		// A backfilled row goes by its time, and a delete is how the merge finds a row that has changed its partition.
		if c.position.Value(row) < sqlgen.Logged || c.deleted.Value(row) {
			continue
		}
		later, latest := row, t.latest.of(c.key, row)
		if *latest != noRow {
			earlier := int(*latest)
			if c.position.Value(earlier) > c.position.Value(later) {
				earlier, later = later, earlier
			}
			t.dropped[earlier] = c.overwrites(later, earlier)
		}
		*latest = int32(later)
	}
	t.kept = t.kept[:0]
	for row, dropped := range t.dropped {
		if !dropped {
			t.kept = append(t.kept, int32(row))
		}
	}
	return t.kept
}

// latestRows has a row for each key. A map would hash each key twice, and keep it too.
type latestRows []int32

const noRow = -1

var keySeed = maphash.MakeSeed()

func (l *latestRows) reset(rows int) {
	*l = (*l)[:0]
	for range 2 << bits.Len(uint(rows)) {
		*l = append(*l, noRow)
	}
}

// of gives the place for a row's key.
func (l latestRows) of(keys *array.String, row int) *int32 {
	key := keys.Value(row)
	for at := maphash.String(keySeed, key); ; at++ {
		if known := &l[at&uint64(len(l)-1)]; *known == noRow || keys.Value(int(*known)) == key {
			return known
		}
	}
}

// changeArrays are some of the sqlgen.ChangeColumns with which staged changes end.
type changeArrays struct {
	key, position, unchanged *array.String
	time                     *array.Int64
	deleted                  *array.Boolean
}

func changesIn(columns []arrow.Array) changeArrays {
	own := columns[len(columns)-len(sqlgen.ChangeColumns):]
	return changeArrays{key: own[0].(*array.String), position: own[1].(*array.String), time: own[2].(*array.Int64), deleted: own[3].(*array.Boolean), unchanged: own[4].(*array.String)}
}

// overwrites reports a change that has every column, and is the later one by either measure.
func (c changeArrays) overwrites(later, earlier int) bool {
	return c.unchanged.ValueLen(later) == 0 && c.position.Value(later) > c.position.Value(earlier) && c.time.Value(later) >= c.time.Value(earlier)
}
