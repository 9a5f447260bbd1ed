package files

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// In every format, these are above the size from which readers share a file.
const (
	largeRows = 160_000
	largeSQL  = "SELECT i AS id, 'x' || sha256(i::TEXT) AS note FROM range(160000) t(i)"
)

func largeAvro(t *testing.T) string {
	type row struct {
		ID   int64  `avro:"id"`
		Note string `avro:"note"`
	}
	var data bytes.Buffer
	w, err := ocf.NewWriter(&data, avro.MustParse(`{"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}, {"name": "note", "type": "string"}]}`))
	require.NoError(t, err)
	for i := range largeRows {
		require.NoError(t, w.Encode(&row{int64(i), fmt.Sprintf("x%x", sha256.Sum256([]byte(strconv.Itoa(i))))}))
	}
	require.NoError(t, w.Close())
	return data.String()
}

func TestReadersShareALargeFile(t *testing.T) {
	l := newLake(t).with("DUALRUN_READERS=3")
	l.write("in/avro/a.avro", largeAvro(t))
	for format, options := range map[string]string{"csv": "", "json": "", "parquet": "(ROW_GROUP_SIZE 20480)"} {
		l.SQL(fmt.Sprintf("COPY (%s) TO '%s' %s", largeSQL, l.path("in/"+format+"/a."+format), options))
	}
	l.Run("migrate").Expect(0, "equal")
	l.compact().Expect(0, "done")
	const summary = "SELECT count(*), sum(hash(id, note)), count(*) FILTER (id = position) FROM (SELECT id, note, %s AS position FROM %s)"
	queries := []string{fmt.Sprintf(summary, "id", "("+largeSQL+")")}
	for _, format := range []string{"avro", "csv", "json", "parquet"} {
		queries = append(queries, fmt.Sprintf(summary, "id", "raw_files."+format), fmt.Sprintf(summary, "file_row_number", "read_parquet('out/"+format+"/*.parquet', file_row_number = true)"))
		outputs := l.manifest("out/" + format).Outputs
		require.Len(t, outputs[0].Inputs, 1)
		require.EqualValues(t, largeRows, outputs[0].Inputs[0].Rows)
	}
	require.Len(t, l.SQL(strings.Join(queries, " UNION ")), 1)
}

func TestALargeFileThatFailsInAnyShareLeavesNoRow(t *testing.T) {
	l := newLake(t).with("DUALRUN_READERS=3")
	whole := largeAvro(t)
	marker := whole[len(whole)-16:]
	for table, from := range map[string]int{"first": len(whole) / 10, "middle": len(whole) / 2, "last": len(whole) * 9 / 10} {
		at := from + strings.Index(whole[from:], marker)
		l.write("in/"+table+"/b.avro", whole[:at]+"damage"+whole[at+len("damage"):])
		l.write("in/"+table+"/a.csv", "id,note\n-1,a\n")
		l.write("in/"+table+"/c.csv", "id,note\n-2,c\n")
	}
	l.compact().Expect(5, "refused")
	require.Equal(t, [][]string{{"a.csv", "3"}, {"c.csv", "3"}}, l.SQL("SELECT parse_filename(_source_file), count(*) FROM 'out/*/*.parquet' GROUP BY 1 ORDER BY 1"))
	for _, table := range l.Run("migrate").Expect(5, "refused").Tables {
		require.Contains(t, table.Message, "b.avro: it is cut short")
	}
}
