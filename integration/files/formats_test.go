package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/harness"
)

// copySamples makes each public sample a table of its own.
func (l lake) copySamples(folder, ending string) (tables []string) {
	samples, err := filepath.Glob(filepath.Join(harness.Sample(l.t, folder), "*"+ending))
	require.NoError(l.t, err)
	require.NotEmpty(l.t, samples)
	for _, sample := range samples {
		data, err := os.ReadFile(sample)
		require.NoError(l.t, err)
		table := strings.NewReplacer(".", "_", "-", "_").Replace(strings.TrimSuffix(filepath.Base(sample), ending))
		l.write("in/"+table+"/data"+ending, string(data))
		tables = append(tables, table)
	}
	return tables
}

func TestParquetOfManyWritersKeepsItsValues(t *testing.T) {
	l := newLake(t)
	tables := l.copySamples("parquet", ".parquet")
	l.compact().Expect(0, "done")
	var queries []string
	for _, table := range tables {
		queries = append(queries, fmt.Sprintf("SELECT '%s', %s", table, difference(
			"SELECT * EXCLUDE (_source_file), row_number() OVER () FROM 'out/"+table+"/*.parquet'", "SELECT *, row_number() OVER () FROM 'in/"+table+"/*.parquet'")))
	}
	rows := l.SQL(strings.Join(queries, " UNION ALL "))
	require.Len(t, rows, len(tables))
	for _, row := range rows {
		require.Equal(t, "0", row[1], row[0])
	}
}

func TestAvroSamplesKeepTheirRows(t *testing.T) {
	l := newLake(t)
	tables := l.copySamples("changes/datastream-avro", ".avro")
	result := l.compact().Expect(5, "refused")
	require.Len(t, result.Tables, len(tables))
	refused := map[string]string{"files.bytearray": "holds itself"}
	for _, table := range result.Tables {
		if words, ok := refused[table.Table]; ok {
			require.Contains(t, table.Message, words)
		} else {
			require.Equal(t, []any{"done", true}, []any{table.Status, table.Rows > 0}, table.Table)
		}
	}
	require.Equal(t, [][]string{{"Users", "true"}}, l.SQL(
		`SELECT DISTINCT source_metadata."table", source_timestamp > '2020-01-01' FROM 'out/mysql_cdc_Users/*.parquet'`))
}

func TestFormatsAndDriftingSchemasMakeOneTable(t *testing.T) {
	l := newLake(t)
	l.parquet(
		"in/a.parquet", `SELECT 1::INTEGER AS id, 1.5::DECIMAL(4,1) AS "net (€)", {'zip': '007'} AS address, 18446744073709551615::UBIGINT AS big`,
		"in/b.parquet", `SELECT {'city': 'Ulm', 'ZIP': '8'} AS "Address", 2::BIGINT AS "ID", 0.125::DECIMAL(20,3) AS "net (€)", '2024-01-31 10:00:00.000001'::TIMESTAMP_NS AS seen`)
	l.write("in/c.csv", "Id;Net (€)\r\n3;2,25\r\n")
	l.write("in/d.jsonl", `{"id": 4, "address": {"city": "Graz"}, "tags": [["x"], []]}`)
	for _, marker := range []string{"_SUCCESS", ".a.parquet.crc", "_temporary/0/e.parquet"} {
		l.write("in/"+marker, "x")
	}
	l.write("in/empty.parquet", "")
	table := l.compact().Expect(0, "done").Table("files.in")
	require.EqualValues(t, 4, table.Fields["skipped"])
	require.Equal(t, map[string]any{"net (€)": "net"}, table.Fields["renamed"])
	require.Equal(t, [][]string{
		{"1", "1.500000000", "{'zip': 007, 'city': NULL}", "18446744073709551615", harness.Null, harness.Null, "a.parquet"},
		{"2", "0.125000000", "{'zip': 8, 'city': Ulm}", harness.Null, "2024-01-31 10:00:00.000001", harness.Null, "b.parquet"},
		{"3", "2.250000000", harness.Null, harness.Null, harness.Null, harness.Null, "c.csv"},
		{"4", harness.Null, "{'zip': NULL, 'city': Graz}", harness.Null, harness.Null, "[[x], []]", "d.jsonl"},
	}, l.SQL("FROM 'out/*.parquet'"))
	// A reader answers these from the statistics.
	for condition, rows := range map[string]string{"big IS NULL": "3", "big IS NOT NULL": "1", "address.city IS NULL": "2", "tags IS NULL": "3", "id IS NULL": "0"} {
		require.Equal(t, rows, l.Value("SELECT count(*) FROM 'out/*.parquet' WHERE "+condition), condition)
	}
}

func TestAValueThatBigQueryWouldNotLoadIsRefused(t *testing.T) {
	l := newLake(t)
	l.parquet("in/a.parquet", "SELECT DATE '10000-01-01' AS day", "in/b.parquet", "SELECT DATE '2024-01-31' AS day")
	require.Contains(t, l.compact().Expect(5, "refused").Message, `a.parquet: column "day" holds a value outside BigQuery's DATE`)
	l.write("in/_schema.json", `[{"name": "day", "type": "STRING"}]`)
	l.compact().Expect(0, "done")
	l.compact().Expect(0, "unchanged")
	require.Equal(t, [][]string{{"10000-01-01"}, {"2024-01-31"}}, l.SQL("SELECT day FROM 'out/*.parquet'"))
}
