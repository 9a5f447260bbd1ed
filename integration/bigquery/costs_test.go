package bigquery_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/costs"
)

// Each is paid for every table, and most in every cycle. Lower a figure when you can, and raise one only for a reason.
var mostForThreeTables = map[string][7]int{ // jobs, calls, bytes scanned, writes, lists, reads, deletes
	"inventory-dump":                 {0, 0, 0, 7, 1, 4, 1},
	"compact-small-files":            {0, 0, 0, 13, 11, 22, 6},
	"compact-small-files, unchanged": {0, 0, 0, 4, 11, 4, 3},
	"load-history":                   {9, 54, 7920, 17, 8, 21, 6},
	"load-history, unchanged":        {0, 15, 0, 4, 5, 11, 3},
	"incremental-merge, unchanged":   {3, 24, 3960, 4, 5, 20, 3},
	"incremental-merge, changed":     {9, 50, 12360, 13, 14, 27, 6},
	"reconcile, different":           {11, 62, 9360, 19, 14, 49, 1},
	"reconcile, equal":               {2, 25, 3960, 15, 14, 61, 1}, // each table has differed, so each has a page
	"swap-view, check":               {0, 14, 0, 1, 4, 15, 0},

	"swap-view, first check of a long history":                {0, 14, 0, 4, 4, 195, 0},
	"incremental-merge by watermark, unchanged, long history": {9, 47, 4920, 7, 11, 26, 6},
	"reconcile, equal, long history":                          {2, 25, 3960, 15, 14, 51, 1},
	"swap-view, swap, long history":                           {1, 43, 0, 5, 4, 9, 1},
}

func TestNoStageAsksMoreOfTheCloudThanItMust(t *testing.T) {
	t.Parallel()
	steps := costs.Migration{Tables: 3, Rows: 20, Files: 3, Cycles: 60}.Run(t)
	require.Len(t, steps, len(mostForThreeTables))
	for _, c := range steps {
		counts := [...]int{c.Jobs, c.Calls, int(c.Scanned), c.Writes, c.Lists, c.Reads, c.Deletes}
		for i, what := range []string{"jobs", "calls", "bytes scanned", "writes", "lists", "reads", "deletes"} {
			assert.LessOrEqual(t, counts[i], mostForThreeTables[c.Step][i], "the %s of %s, of %v", what, c.Step, counts)
		}
	}
}
