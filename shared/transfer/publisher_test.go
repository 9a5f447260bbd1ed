package transfer

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/storage"
)

func TestFilesThatWereSyncedOutliveAFailedLoadAndAreNamedByTheirFolder(t *testing.T) {
	state, err := storage.OpenFolder(t.Context(), t.TempDir())
	require.NoError(t, err)
	pair := &Pair{Sides: &Sides{State: state}}
	file := pair.Staging() + "/a.parquet"
	require.NoError(t, state.Put(t.Context(), file, nil, storage.Absent))

	err = pair.Publisher().doubtInherited(t.Context(), errors.New("no magic bytes"))
	assert.ErrorContains(t, err, "remove "+state.URI(pair.Staging()))
	assert.False(t, fault.IsInterruption(err))
	assert.FileExists(t, state.URI(file))
}
