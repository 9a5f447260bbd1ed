package files

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePlanSaysHowFilesAreReadWhetherOrNotTheyAreCompacted(t *testing.T) {
	l := newLake(t).with("DUALRUN_DATE_ORDER=mdy")
	l.write("in/t/build=2.10/a.csv", "id,ver,day,note\n1,1.10,01/02/2024,-\n")
	l.parquet("in/t/build=2.1/b.parquet", "SELECT 2 AS id, 7 AS ver")
	l.compact().Expect(0, "done")
	l.Run("inventory-dump").Expect(0, "done")
	l.AddToEntry("files.t", "files: {date_order: dmy, null_marker: '-', rows: 2}")
	l.AddToEntry("files.t", "columns: {ver: {type: STRING}, build: {type: STRING}}")
	l.compact().Expect(0, "done")
	l.compact().Expect(0, "unchanged")
	for _, source := range []string{"in", "out"} {
		from := l.with("DUALRUN_SOURCE="+source, "DUALRUN_STATE=state-"+source, "DUALRUN_PLAN=.dualrun/plan.yaml")
		from.Run("migrate").Expect(0, "equal")
		require.Equal(t, [][]string{{"1.10", "2.10", "2024-02-01", "<NULL>"}, {"7", "2.1", "<NULL>", "<NULL>"}},
			from.SQL("SELECT ver, build, day::TEXT, note FROM raw_files.t ORDER BY id"), source)
	}
}

func TestAnOverwriteWithFewerFilesAddsNoRowTwice(t *testing.T) {
	l := newLake(t)
	l.write("in/000000_0", "id,v\n1,1\n")
	l.write("in/000001_0", "id,v\n2,2\n")
	l.compact().Expect(0, "done")
	l.remove("in/000001_0")
	l.write("in/000000_0", "id,v\n1,1\n2,2\n")
	require.Contains(t, l.compact().Expect(5, "refused").Message, "DUALRUN_REMOVED")
	require.Equal(t, "1 2", l.ids())
	l.with("DUALRUN_REMOVED=drop").compact().Expect(0, "done")
	require.Equal(t, "1 2", l.ids())
}

func TestAWarningIsCountedAndIsNoRow(t *testing.T) {
	l := newLake(t).with("DUALRUN_WRITER=sqlcmd")
	l.write("in/a", "note\n----\na\nWarning: Null value is eliminated by an aggregate or other SET operation.\n")
	table := l.compact().Expect(0, "done").Tables[0]
	require.EqualValues(t, 1, table.Rows)
	require.Contains(t, table.Message, "1 with a warning")
}

func TestAnEmptyJSONKeyIsNotTakenForThePartitionColumn(t *testing.T) {
	l := newLake(t)
	values := map[string]string{"number": "2", "text": `"x"`, "day": `"2024-01-31"`}
	for table, value := range values {
		l.write("in/"+table+"/a.jsonl", `{"id":1,"":`+value+"}\n")
	}
	l.Run("inventory-dump").Expect(0, "done")
	l.Run("migrate").Expect(0, "equal")
	for table, value := range values {
		require.Equal(t, value, l.Value("SELECT to_json(x)::TEXT FROM raw_files."+table))
	}

	l.AddToEntry("files.day", `key: [""]`)
	for _, id := range []string{"2", "33"} {
		l.write("in/day/b.jsonl", `{"id":`+id+`,"":"2024-03-01"}`)
		l.Run("migrate").Expect(0, "equal")
		require.Equal(t, id, l.Value("SELECT max(id) FROM raw_files.day"))
	}
}
