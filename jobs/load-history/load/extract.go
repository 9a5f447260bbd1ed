package load

import (
	"context"
	"errors"

	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/transfer"
	"github.com/dualrun/dualrun/shared/value/schema"
)

const (
	// Where no index helps, each slice costs a scan of the whole table. That is only worth it for
	// one so large that starting over would hurt.
	hugeTableBytes  = 8 << 30
	hugeTableSlices = 4
	// Keeps a load well inside the 10,000 files that one BigQuery job takes.
	maxSlices = 2048
	// Reading such a table again costs less than keeping its checkpoints.
	smallTableBytes = 64 << 10
)

// manifest is saved before any row is read, so that a resumed load finishes the same work.
type manifest struct {
	Columns schema.Columns     `json:"columns"`
	Axis    schema.Axis        `json:"axis,omitzero"`
	Slices  []schema.Selection `json:"slices"`
}

// extract stages every slice that no earlier attempt has, and gives the change that publishes them all.
func extract(ctx context.Context, pair *transfer.Pair) (transfer.Change, error) {
	folder, err := resumeFolder(ctx, pair)
	if err != nil {
		return transfer.Change{}, err
	}
	records, filesFolder := pair.State, folder
	if size := pair.Snapshot.Table().Bytes; size > 0 && size < smallTableBytes && !pair.Entry.Split {
		records, filesFolder = storage.Rehearsal{Store: records}, pair.Staging()
	}
	m, err := storage.Agree(ctx, records, folder+"/manifest.json", func() (manifest, error) { return newManifest(ctx, pair) })
	if err != nil {
		return transfer.Change{}, err
	}
	if err := pair.Resolve(m.Columns); err != nil {
		return transfer.Change{}, err
	}
	if len(m.Slices) > 1 && pair.Snapshot.Can().Guess != nil {
		return transfer.Change{}, errors.New("each of several slices would have to confirm the guess")
	}

	pair.Unsynced = len(m.Slices) == 1 && !pair.Entry.Split
	staged := &checkpoints{pair: pair, records: records, folder: folder, cut: plan.Digest(m), slices: make([]checkpoint, len(m.Slices))}
	err = parallel.Each(ctx, pair.Readers, m.Slices, func(ctx context.Context, i int, slice schema.Selection) error {
		if !pair.Reader().Mine(i) {
			return nil
		}
		return staged.stage(ctx, i, func() (transfer.Rows, error) { return readSlice(ctx, pair, slice, m.Axis, filesFolder) })
	})
	if err == nil { // a guess fails here if an earlier attempt did the reading
		err = pair.Reader().ConfirmGuess()
	}
	if err != nil {
		return transfer.Change{}, err
	}
	if err := pair.Reader().ConfirmDecoder(ctx); err != nil {
		pair.ClearStaging(ctx)
		return transfer.Change{}, err
	}
	return staged.gather(ctx, m.Axis)
}

// resumeFolder is the same only for the same source, layout, warehouse and target contents.
func resumeFolder(ctx context.Context, pair *transfer.Pair) (string, error) {
	same := []any{pair.SourceDigest(), pair.Layout.Digest(), pair.Target.Identity(), pair.Epoch()}
	if can := pair.Snapshot.Can(); can.Lines != nil { // files, whose rows depend on the settings that they are read with
		version, err := can.Version.Version(ctx)
		if err != nil {
			return "", err
		}
		same = append(same, version)
	}
	return pair.Staging() + "/load-" + plan.Digest(same...), nil
}

func readSlice(ctx context.Context, pair *transfer.Pair, slice schema.Selection, axis schema.Axis, folder string) (transfer.Rows, error) {
	rows, err := pair.Reader().Read(ctx, slice, axis, folder)
	if err != nil {
		return rows, err
	}
	if err = pair.Reader().ConfirmGuess(); err != nil {
		pair.ClearStaging(ctx)
	}
	return rows, err
}

func newManifest(ctx context.Context, pair *transfer.Pair) (manifest, error) {
	if err := pair.Reader().Profile(ctx); err != nil {
		return manifest{}, err
	}
	size := pair.Snapshot.Table().Bytes
	least, most := 1, min(engine.PartCount(size, pair.Readers), maxSlices)
	if most <= pair.Readers { // one round of reading leaves nothing to resume from
		most = 1
	}
	if size > hugeTableBytes {
		least = hugeTableSlices
	}
	if pair.Entry.Split {
		least = max(least, pair.Task.Count)
	}
	selections, err := pair.Reader().Slices(ctx, least, most)
	return manifest{pair.Layout.Target(), pair.Layout.Axis(), selections}, err
}
