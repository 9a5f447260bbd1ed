package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const daysPlan = "version: 1\ntables:\n  - source: files.days\n    target: raw.days\n"

// stagedOnly leaves a load as a kill does just before it publishes, with 01/02/2024 read as the second of January.
func stagedOnly(t *testing.T, settings ...string) lake {
	l := newLake(t)
	l.write("in/days/a.csv", "id,day\n"+strings.Repeat("1,01/02/2024\n", 10_000))
	l.write(".dualrun/plan.yaml", daysPlan)
	l.write(".dualrun/ledger", "in the way")
	l.with(append(settings, "DUALRUN_DATE_ORDER=mdy")...).Run("load-history").Expect(5, "refused")
	require.Len(t, l.glob(".dualrun/staging/*/*/slice-*.json"), 1)
	l.remove(".dualrun/ledger")
	return l
}

func TestALoadOfFilesIsResumedOnlyUnderTheSameSettings(t *testing.T) {
	for order, c := range map[string]struct {
		day  string
		read int64
	}{"mdy": {"2024-01-02", 0}, "dmy": {"2024-02-01", 10_000}} {
		t.Run(order, func(t *testing.T) {
			l := stagedOnly(t).with("DUALRUN_DATE_ORDER=" + order)
			require.Equal(t, c.read, l.Run("load-history").Expect(0, "done").Usage["rows_read"])
			require.Equal(t, [][]string{{c.day}}, l.SQL("SELECT DISTINCT day FROM raw.days"))
		})
	}
}

func TestAResumedLoadIsHeldToNewControlTotals(t *testing.T) {
	l := stagedOnly(t).with("DUALRUN_DATE_ORDER=mdy")
	l.write(".dualrun/plan.yaml", daysPlan+"    files: {rows: 5}\n")
	require.Contains(t, l.Run("load-history").Expect(5, "refused").Table("files.days").Message, "control total is 5")
}

func TestAFileThatACrashCutShortIsStagedAgain(t *testing.T) {
	for name, target := range map[string]string{"embedded": "duckdb://", "export": "file://"} {
		t.Run(name, func(t *testing.T) {
			target := "DUALRUN_TARGET=" + target + filepath.Join(t.TempDir(), "target")
			l := stagedOnly(t, target).with(target, "DUALRUN_DATE_ORDER=mdy")
			require.NoError(t, os.Truncate(l.glob(".dualrun/staging/*/*/*.parquet")[0], 100))
			require.EqualValues(t, 10_000, l.Run("load-history").Expect(0, "done").Usage["rows_read"])
			l.Run("reconcile").Expect(0, "equal")
		})
	}
}
