package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Tally fingerprints rows, and also takes their checksum where that can verify them later.
type Tally struct {
	*fingerprint.Summer
	checks      bool
	checksummer batch.Checksummer
}

// NewTally starts with no rows. They are either staged or only compared.
func (p *Pair) NewTally(axis schema.Axis, staged bool) *Tally {
	return &Tally{Summer: fingerprint.NewSummer(axis), checks: staged && p.Target.Can().Rows != nil}
}

// Add is that of the Summer.
func (t *Tally) Add(rows arrow.RecordBatch) []int64 {
	if t.checks {
		t.checksummer.Add(rows)
	}
	return t.Summer.Add(rows)
}

// Checksum has no rows if none was taken.
func (t *Tally) Checksum() batch.Checksum { return t.checksummer.Checksum }

var errDamaged = errors.New("the rows in the warehouse differ from those read from the source")

// verify holds a scratch table to the rows that were read. If they are the same bit for bit, so are
// their fingerprints. Otherwise those decide, since a warehouse need not keep such bits as the sign of a zero.
func (p Publisher) verify(ctx context.Context, write engine.Write, read batch.Checksum, staged schema.Name) error {
	defer meter.From(ctx).Phase("verify")()
	rows := sqlgen.Summary{Table: staged, Columns: write.Table.Columns, Axis: write.Axis, Shift: write.Chunks.Shift}
	if read.Rows > 0 && read.Rows == write.Chunks.Total().Rows {
		if found, err := engine.ChecksumOf(ctx, p.Target.Can().Rows, rows); err != nil || found == read {
			return err
		}
	}
	found, err := p.Target.Summarize(ctx, rows)
	if err != nil {
		return err
	}
	if differing := fingerprint.Differences(write.Chunks, found); len(differing) > 0 {
		return fmt.Errorf("%w in %d chunks, so nothing was published; run again, and please report it if it recurs", errDamaged, len(differing))
	}
	return nil
}
