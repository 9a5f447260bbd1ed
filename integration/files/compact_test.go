package files

import (
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/harness"
)

// sales has DuckDB write a Hive layout of so many files, with rows that hardly compress.
func (l lake) sales(files, rowsPerFile int) {
	l.SQL(fmt.Sprintf(`COPY (SELECT i AS id, sha256(i::TEXT) AS note, i %% 2 AS shop, 'f' || i // 2 %% %d AS batch FROM range(%d) t(i))
		TO '%s' (FORMAT parquet, PARTITION_BY (shop, batch))`, files/2, files*rowsPerFile, l.path("in/sales")))
	for _, folder := range l.glob("in/sales/*/batch=*") { // a folder that is no partition
		require.NoError(l.t, os.Rename(folder, strings.Replace(folder, "batch=", "", 1)))
	}
}

const (
	salesIn  = "SELECT id, note, shop, filename[4:] FROM read_parquet('in/sales/**/*.parquet', hive_partitioning = true)"
	salesOut = "SELECT id, note, shop, _source_file FROM read_parquet('out/sales/**/*.parquet', hive_partitioning = true)"
)

func TestTheManifestAccountsForEveryRow(t *testing.T) {
	l := newLake(t).with("DUALRUN_FILE_MB=1")
	l.sales(80, 1000)
	require.EqualValues(t, 80_000, l.compact().Expect(0, "done").Table("files.sales").Rows)
	l.requireSame(salesIn, salesOut)

	m, inputs := l.manifest("out/sales"), 0
	require.Len(t, m.Outputs, 6)
	for _, output := range m.Outputs {
		data := l.read("out/sales/" + output.Name)
		require.Equal(t, fmt.Sprintf("crc32c:%08x", crc32.Checksum([]byte(data), crc32.MakeTable(crc32.Castagnoli))), output.Checksum)
		require.EqualValues(t, len(data), output.Bytes)
		require.Less(t, len(data), 5<<20/4)
		require.EqualValues(t, 1000*len(output.Inputs), output.Rows)
		inputs += len(output.Inputs)
	}
	require.Equal(t, 80, inputs)

	before := l.read("out/sales/_manifest.json")
	require.Zero(t, l.compact().Expect(0, "unchanged").Usage["rows_read"])
	require.Equal(t, before, l.read("out/sales/_manifest.json"))

	l.remove("out/sales/" + m.Outputs[0].Name)
	require.Equal(t, m.Outputs[0].Rows, l.compact().Expect(0, "done").Usage["rows_read"])
	l.requireSame(salesIn, salesOut)
}

func TestRowGroupsAreLargeAndAnInputThatBreaksOffLeavesNoRow(t *testing.T) {
	l := newLake(t)
	const large = "SELECT i AS id, sha256(i::TEXT) || sha256((-i)::TEXT) AS note FROM range(200000) t(i)"
	l.parquet("in/a.parquet", large+" LIMIT 5", "in/b.parquet", large, "in/d.parquet", large+" LIMIT 7")
	whole := l.read("in/b.parquet")
	at := len(whole) * 9 / 10
	l.write("in/c.parquet", whole[:at]+strings.Repeat("\xff", 1<<20)+whole[at+1<<20:])
	require.Contains(t, l.compact().Expect(5, "refused").Message, "c.parquet")
	l.requireSame("SELECT id, note, filename[4:] FROM read_parquet('in/[abd].parquet')", "FROM 'out/*.parquet'")
	require.Equal(t, "true", l.Value("SELECT sum(total_compressed_size) >= 16 << 20 AND max(row_group_num_rows) < 200000 "+
		"FROM parquet_metadata('out/*.parquet') WHERE row_group_id = 0 GROUP BY file_name ORDER BY sum(total_compressed_size) DESC LIMIT 1"))
}

func (l lake) ids() string {
	return l.Value("SELECT string_agg(id::TEXT, ' ' ORDER BY id) FROM 'out/*.parquet'")
}

func TestInputsComeChangeAndGo(t *testing.T) {
	l := newLake(t)
	l.write("in/a.csv", "id,v\n1,5\n2,5\n")
	l.write("in/b.csv", "id,v\n3,5\n")
	l.compact().Expect(0, "done")

	l.write("in/c.csv", "id,v\n4,5\n")
	added := l.compact().Expect(0, "done")
	require.EqualValues(t, 1, added.Usage["rows_read"])
	require.Equal(t, "1 2 3 4", l.ids())

	info, err := os.Stat(l.path("in/b.csv"))
	require.NoError(t, err)
	l.write("in/b.csv", "id,v\n9,5\n")
	require.NoError(t, os.Chtimes(l.path("in/b.csv"), info.ModTime(), info.ModTime()))
	require.EqualValues(t, 1, l.compact().Expect(0, "done").Table("files.in").Fields["replaced"])
	require.Equal(t, "1 2 4 9", l.ids())

	l.remove("in/a.csv")
	require.EqualValues(t, 1, l.compact().Expect(0, "unchanged").Table("files.in").Fields["removed"])
	l.write("in/d.csv", "id,v,more\n5,007,x\n")
	require.Contains(t, l.compact().Expect(5, "refused").Message, "DUALRUN_REMOVED")
	require.Equal(t, "1 2 4 9", l.ids())

	l.with("DUALRUN_REMOVED=keep").compact().Expect(0, "done")
	require.Equal(t, [][]string{{"1", "5", "a.csv"}, {"2", "5", "a.csv"}, {"4", "5", "c.csv"}, {"5", "007", "d.csv"}, {"9", "5", "b.csv"}},
		l.SQL("SELECT id, v, _source_file FROM 'out/*.parquet' ORDER BY id"))
	l.with("DUALRUN_REMOVED=drop").compact().Expect(0, "done")
	require.Equal(t, "4 5 9", l.ids())
	require.Len(t, l.glob("in/*"), 3, "inputs are never deleted")
}

func TestRowsThatMoveToAnotherPartitionAreNotKeptTwice(t *testing.T) {
	l := newLake(t)
	l.write("in/day=1/a.csv", "id\n1\n")
	l.compact().Expect(0, "done")
	l.remove("in/day=1/a.csv")
	l.write("in/day=2/a.csv", "id\n1\n")
	require.Contains(t, l.compact().Expect(5, "refused").Message, "DUALRUN_REMOVED")
	l.with("DUALRUN_REMOVED=drop").compact().Expect(0, "done")
	require.Equal(t, [][]string{{"1", "2"}}, l.SQL("SELECT id, day FROM 'out/*/*.parquet'"))
}

func TestANameThatIsUsedAgainDoesNotReplaceRowsThatWereKept(t *testing.T) {
	l := newLake(t)
	l.write("in/a.csv", "id\n1\n")
	l.write("in/b.csv", "id\n2\n")
	l.compact().Expect(0, "done")
	l.remove("in/a.csv")
	l.compact().Expect(0, "unchanged")
	l.write("in/c.csv", "id,more\n3,x\n") // so that the kept rows move to another output
	l.with("DUALRUN_REMOVED=keep").compact().Expect(0, "done")

	l.write("in/a.csv", "id\n4\n")
	require.Contains(t, l.compact().Expect(5, "refused").Message, "a.csv has the name of a gone input")
	l.with("DUALRUN_REMOVED=keep").compact().Expect(5, "refused")
	require.Equal(t, "1 2 3", l.ids())

	require.NoError(t, os.Rename(l.path("in/a.csv"), l.path("in/d.csv")))
	l.with("DUALRUN_REMOVED=keep").compact().Expect(0, "done")
	require.Equal(t, "1 2 3 4", l.ids())

	l.write("in/a.csv", "id\n5\n")
	l.with("DUALRUN_REMOVED=drop").compact().Expect(0, "done")
	l.write("in/a.csv", "id\n66\n")
	l.compact().Expect(0, "done")
	require.Equal(t, "2 3 4 66", l.ids())
}

func TestARefusedRunRemembersWhatItFoundGone(t *testing.T) {
	l := newLake(t)
	l.write("in/a.csv", "id\n1\n")
	l.compact().Expect(0, "done")
	l.remove("in/a.csv")
	l.write("in/b.csv", "id\n2\n")
	l.compact().Expect(5, "refused")
	l.write("in/a.csv", "id\n3\n")
	require.Contains(t, l.with("DUALRUN_REMOVED=keep").compact().Expect(5, "refused").Message, "a.csv has the name of a gone input")
	require.Equal(t, "1", l.ids())
}

func TestATableWithNoInputLeftFollowsTheSameRules(t *testing.T) {
	l := newLake(t)
	for _, table := range []string{"emptied", "gone", "other"} {
		l.write("in/"+table+"/a.csv", "id\n1\n")
	}
	l.write("elsewhere/theirs/a.csv", "id\n1\n")
	l.compact().Expect(0, "done")
	l.with("DUALRUN_INPUT="+l.path("elsewhere")).compact().Expect(0, "done")

	l.remove("in/gone/a.csv")
	require.EqualValues(t, 1, l.compact().Expect(0, "unchanged").Table("files.gone").Fields["removed"])
	l.write("in/gone/a.csv", "id\n2\n")
	require.Contains(t, l.compact().Expect(5, "refused").Message, "a.csv has the name of a gone input")
	l.remove("in/gone/a.csv")
	l.write("in/emptied/a.csv", "")
	require.Contains(t, l.compact().Expect(5, "refused").Message, "a.csv has been emptied")
	require.Len(t, l.glob("out/*/*.parquet"), 4)

	require.NoError(t, os.CopyFS(l.path("out/backup"), os.DirFS(l.path("out/gone"))))
	l.with("DUALRUN_REMOVED=drop").compact().Expect(0, "done")
	require.Equal(t, "backup other theirs", l.Value("SELECT string_agg(parse_path(filename)[-2], ' ' ORDER BY filename) FROM 'out/*/*.parquet'"))
	l.compact().Expect(0, "unchanged")
}

func TestAnInputThatIsEmptiedNeedsAChoice(t *testing.T) {
	for choice, want := range map[string]struct{ status, ids string }{"keep": {"unchanged", "1 2"}, "drop": {"done", "2"}} {
		t.Run(choice, func(t *testing.T) {
			l := newLake(t)
			l.write("in/a.csv", "id\n1\n")
			l.write("in/b.csv", "id\n2\n")
			l.compact().Expect(0, "done")
			l.write("in/a.csv", "")
			require.Contains(t, l.compact().Expect(5, "refused").Message, "a.csv has been emptied")
			l.with("DUALRUN_REMOVED="+choice).compact().Expect(0, want.status)
			l.compact().Expect(0, "unchanged")
			require.Equal(t, want.ids, l.ids())
		})
	}
}

func TestAColumnThatFirstAppearsMidwayReachesEveryOutput(t *testing.T) {
	l := newLake(t)
	for i := range 100 {
		l.write(fmt.Sprintf("in/day=%d/%03d.jsonl", i/10, i), fmt.Sprintf(`{"id": %d}`, i))
	}
	l.write("in/day=9/097.jsonl", `{"id": 97, "rare": true}`)
	require.EqualValues(t, 100, l.compact().Expect(0, "done").Table("files.in").Rows)
	require.Equal(t, [][]string{{"100", "4950", "1"}}, l.SQL("SELECT count(*), sum(id), count(rare) FROM 'out/*/*.parquet'"))
	require.Equal(t, "10", l.Value("SELECT count(*) FROM parquet_schema('out/*/*.parquet') WHERE name = 'rare'"))
}

func TestAFoldersValueIsNotLostToAColumnOfOtherFiles(t *testing.T) {
	l := newLake(t)
	l.write("in/shop=1/a.csv", "id,shop\n1,1\n")
	l.write("in/shop=2/a.csv", "id\n2\n")
	require.Contains(t, l.compact().Expect(5, "refused").Message, `shop=2/a.csv: only its folder gives "shop"`)
}

func TestBadFilesAreNamedAndTheRestIsDone(t *testing.T) {
	l := newLake(t)
	l.parquet("in/a.parquet", "SELECT 1 AS id", "in/c.parquet", "SELECT 'x' AS id", "in/d.parquet", "SELECT 4 AS id")
	l.write("in/b.parquet", l.read("in/a.parquet")[:100])
	l.write("in/good/a.csv", "n\n1\n")
	for range 2 {
		result := l.compact().Expect(5, "refused")
		require.Equal(t, []any{
			map[string]any{"name": "b.parquet", "message": "it is cut short or damaged; write it again or move it away"},
			map[string]any{"name": "c.parquet", "message": `column "id" is STRING here, but INT64 in a.parquet; move one of the files away, or declare a type that holds both in DUALRUN_SCHEMA`},
		}, result.Table("files.in").Fields["refusals"])
		require.EqualValues(t, 1, result.Table("files.good").Rows)
		require.Equal(t, "1 4", l.ids())
	}
	require.Contains(t, l.with("DUALRUN_SOURCE=out").Run("migrate").Expect(5, "refused").Message, "lacks the rows of 2 refused inputs")

	l.parquet("in/b.parquet", "SELECT 2 AS id")
	l.remove("in/c.parquet")
	l.compact().Expect(0, "done")
	require.Equal(t, "1 2 4", l.ids())
}

func TestAnInputThatWasCompactedKeepsItsRowsIfItIsRefusedLater(t *testing.T) {
	l := newLake(t)
	l.write("in/a.csv", "id,v\n1,5\n")
	l.write("in/b.csv", "id,v\n2,x\n")
	l.compact().Expect(0, "done")
	l.write("schema.json", `[{"name": "v", "type": "INT64"}]`)
	require.Contains(t, l.with("DUALRUN_SCHEMA=schema.json").compact().Expect(5, "refused").Message, "b.csv")
	require.Equal(t, "1 2", l.ids())

	l.remove("in/b.csv")
	l.with("DUALRUN_SCHEMA=").compact().Expect(0, "unchanged")
	require.Equal(t, "1 2", l.ids())
}

func TestTasksShareTheWorkAndTheLastOneCommits(t *testing.T) {
	l := newLake(t).with("DUALRUN_FILE_MB=1", "CLOUD_RUN_TASK_COUNT=3", "DUALRUN_RUN=first")
	l.sales(12, 100)
	for task := range 3 {
		require.Empty(t, l.glob("out/sales/_manifest.json"))
		result := l.with(fmt.Sprint("CLOUD_RUN_TASK_INDEX=", task)).compact().Expect(0, "done")
		require.InDelta(t, 400, result.Usage["rows_read"], 100)
	}
	require.EqualValues(t, 1200, l.manifest("out/sales").Rows)
	l.requireSame(salesIn, salesOut)
}

func TestRunsAndTasksAtOnceEndWithEachRowOnce(t *testing.T) {
	l := newLake(t).with("DUALRUN_FILE_MB=1")
	l.sales(40, 100)
	running := []*harness.Process{l.Start("compact-small-files"), l.Start("compact-small-files")}
	for _, process := range running {
		require.Zero(t, process.Result().Exit)
	}
	l.parquet("in/sales/shop=1/f3/data_0.parquet", "SELECT -1::BIGINT AS id, 'replaced' AS note")
	running = nil
	for task := range 3 {
		running = append(running, l.With("CLOUD_RUN_TASK_COUNT=3", fmt.Sprint("CLOUD_RUN_TASK_INDEX=", task), "DUALRUN_RUN=second").Start("compact-small-files"))
	}
	for _, process := range running {
		require.Zero(t, process.Result().Exit)
	}
	l.requireSame(salesIn, salesOut)
	require.Empty(t, l.glob("out/sales/_compacting/receipts/*"))
}

func TestWrongSettingsAreRefusedBeforeAnythingIsWritten(t *testing.T) {
	l := newLake(t)
	l.write("in/a.csv", "id\n1\n")
	l.write("delta/_delta_log/0.json", "{}")
	l.write("delta/a.csv", "id\n1\n")
	l.write("latin/caf\xe9.csv", "id\n1\n")
	for setting, words := range map[string]string{
		"DUALRUN_OUTPUT=in/out": "overlap", "DUALRUN_OUTPUT=": "DUALRUN_OUTPUT", "DUALRUN_INPUT=": "DUALRUN_INPUT is not set",
		"DUALRUN_INPUT=typo": "holds no files", "DUALRUN_INPUT=in/a.csv": "not a folder", "DUALRUN_INPUT=delta": "Delta Lake",
		"DUALRUN_FILE_MB=0": "DUALRUN_FILE_MB", "DUALRUN_ENCODING=klingon": "DUALRUN_ENCODING", "DUALRUN_DATE_ORDER=us": "dmy or mdy",
		"DUALRUN_SCHEMA=in/a.csv": "not a BigQuery JSON schema", "DUALRUN_SKIP_LINES=some": "whole number", "DUALRUN_INPUT=latin": "not UTF-8",
	} {
		require.Contains(t, l.with(setting).compact().Expect(5, "refused").Message, words)
	}
	require.EqualValues(t, 1, l.with("DUALRUN_DRY_RUN=true").compact().Expect(0, "done").Table("files.in").Rows)
	require.Empty(t, l.glob("out"))

	l.compact().Expect(0, "done")
	l.write("other/a.csv", "id\n2\n")
	require.Contains(t, l.with("DUALRUN_INPUT=other").compact().Expect(5, "refused").Message, "was compacted from")
}
