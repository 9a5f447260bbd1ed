package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/harness"
)

func TestEachSubFolderMigratesAsATable(t *testing.T) {
	l := newLake(t)
	l.parquet("in/shop.orders/day=2024-01-31/a.parquet", `SELECT 1 AS id, 123456789012345678901234.5::DECIMAL(38,10) AS total, 'x'::BLOB AS seal,
		[{'n': 18446744073709551615::UBIGINT, 'f': 'nan'::DOUBLE, 't': 'a"b'}, NULL] AS lines, MAP {1: DATE '2024-01-31'} AS due`)
	l.parquet("in/shop.orders/day=__HIVE_DEFAULT_PARTITION__/a.parquet", "SELECT 2 AS id, []::STRUCT(n UBIGINT)[] AS lines")
	l.write("in/people/a.csv", "id,zip\n1,007\n2,\"\"\n3,\n")
	l.write("in/events/a.jsonl", `{"id": 1, "body": {"n": 1.10, "absent": null}}`+"\n"+`{"id": 2, "body": {"n": "x"}}`)
	require.Len(t, l.Run("migrate").Expect(0, "equal").Tables, 3)
	require.Contains(t, l.Plan(), "partition: day")
	require.Equal(t, [][]string{
		{"1", "123456789012345678901234.5000000000", "x", `[{"n":18446744073709551615,"f":"NaN","t":"a\"b"},null]`, `{"1":"2024-01-31"}`, "2024-01-31"},
		{"2", harness.Null, harness.Null, "[]", harness.Null, harness.Null},
	}, l.SQL("FROM raw_shop.orders ORDER BY id"))
	require.Equal(t, [][]string{{"007"}, {""}, {harness.Null}}, l.SQL("SELECT zip FROM raw_files.people ORDER BY id"))
	require.Equal(t, `{"n": 1.10, "absent": null}`, l.Value("SELECT body FROM raw_files.events WHERE id = 1"))

	l.write("in/people/b.csv", "id,zip\n5000000,1\n")
	l.AddToEntry("files.people", "key: [id]")
	require.EqualValues(t, 1, l.Run("reconcile").Expect(3, "different").Table("files.people").Fields["missing"])
	require.EqualValues(t, 1, l.Run("incremental-merge").Expect(0, "done").Table("files.people").Fields["rows_written"])
	l.Run("reconcile").Expect(0, "equal")
}

func TestThePlanSettlesFormatsAndControlTotals(t *testing.T) {
	l := newLake(t)
	l.write("in/pay/a.csv", "day,amount\n01/02/2024,12345678901234567890.10\n")
	l.write("in/pay/b.csv", "day,amount\n03/04/2024,-0.05\n05/06/2024,\n")
	require.Contains(t, l.Run("migrate").Expect(5, "refused").Message, "DUALRUN_DATE_ORDER")
	l.AddToEntry("files.pay", "files: {date_order: dmy, header: true, rows: 4, sums: {amount: 12345678901234567890.06}}")
	for _, step := range [][3]string{
		{"the files have 3 rows, but their control total is 4", "rows: 4", "rows: 3"},
		{`"amount" does not add up`, "890.06", "890.05, amont: 1"},
		{`"amont", which the table does not have`, ", amont: 1", ""},
	} {
		require.Contains(t, l.Run("load-history").Expect(5, "refused").Message, step[0])
		l.EditPlan(step[1], step[2])
	}
	l.Run("migrate").Expect(0, "equal")
	require.Equal(t, "2024-02-01", l.Value("SELECT min(day) FROM raw_files.pay"))
	l.EditPlan("date_order", "date_ordre")
	require.Contains(t, l.Run("reconcile").Expect(5, "refused").Message, `did you mean "date_order"`)
}

func TestAFileWithoutAHeaderOrWithAnUnusualSeparatorWaitsForThePlan(t *testing.T) {
	l := newLake(t)
	l.write("in/plain/a.csv", "name,city\nAnn,Ulm\n")
	l.write("in/bare/a.csv", "Ann,Ulm\nBob,Graz\n")
	l.write("in/tilde/a.csv", "name~city\nAnn~Ulm\n")
	l.Run("inventory-dump")
	refused := l.Run("load-history").Expect(5, "refused")
	require.EqualValues(t, 1, refused.Table("files.plain").Rows)
	require.Contains(t, refused.Table("files.bare").Message, "`files: {header: ...}`")
	require.Contains(t, refused.Table("files.tilde").Message, `"~" could be the separator`)
	l.AddToEntry("files.bare", "files: {header: false}")
	l.AddToEntry("files.tilde", "files: {separator: '~'}")
	l.Run("migrate").Expect(0, "equal")
	require.Equal(t, [][]string{{"Ann", "Ulm"}, {"Ann", "Ulm"}, {"Bob", "Graz"}}, l.SQL("FROM raw_files.bare UNION ALL FROM raw_files.tilde ORDER BY 1"))
}

func TestCompactedFilesAreLoadedInPlaceAndHeldToTheirManifest(t *testing.T) {
	l := newLake(t).with("DUALRUN_SOURCE=out")
	l.write("in/flat/a.csv", "id,at,amount\n1,2024-01-31 10:00:00,1.5\n2,,\n")
	l.write("in/nested/a.jsonl", `{"id": 1, "tags": ["a"]}`)
	l.compact().Expect(0, "done")
	output := "out/flat/" + l.manifest("out/flat").Outputs[0].Name
	l.write("out/flat/copy.parquet", l.read(output))
	l.Run("inventory-dump").Expect(0, "done")

	loaded := l.Run("load-history").Expect(0, "done")
	flat, nested := loaded.Table("files.flat"), loaded.Table("files.nested")
	require.Equal(t, []any{true, int64(2), int64(0)}, []any{flat.Fields["in_place"], flat.Rows, flat.Usage["bytes_staged"]})
	require.Positive(t, nested.Usage["bytes_staged"])
	l.Run("reconcile").Expect(0, "equal")

	l.write(output, strings.Replace(l.read(output), "dualrun", "dualruN", 1))
	require.Contains(t, l.Run("reconcile").Expect(5, "refused").Message, "is not the file that its manifest lists")
}

func TestPublicParquetSamplesLoadAndReconcile(t *testing.T) {
	l := newLake(t)
	tables := l.copySamples("parquet", ".parquet")
	require.Len(t, l.Run("migrate").Expect(0, "equal").Tables, len(tables))
}

func TestHistoryComesFromAnUnloadAndIsThenMerged(t *testing.T) {
	l := newLake(t)
	db := harness.NewPostgres(t, `CREATE TABLE pay (id int PRIMARY KEY, note text, amount numeric, paid timestamptz, ok bool, seal bytea, rate real DEFAULT 0.1);
		INSERT INTO pay VALUES (1, E'a\tb\\', 1.50, '2024-01-31 10:00:00.000001+02', true, '\x00ff'), (2, '', NULL, NULL, false, ''), (3, NULL, -7, NULL, NULL, NULL)`)
	for name, options := range map[string]string{"csv/part-0": "(FORMAT csv)", "text/part-0": ""} {
		var unloaded strings.Builder
		_, err := db.Connect().PgConn().CopyTo(t.Context(), &unloaded, "COPY pay TO STDOUT "+options)
		require.NoError(t, err)
		l.write(name, unloaded.String())
	}
	l = l.with("DUALRUN_SOURCE="+db.URL.String(), "DUALRUN_INPUT=")
	l.Run("inventory-dump").Expect(0, "done")
	l.AddToEntry("public.pay", "load: {from: csv, position: 0/16B3748}")
	boundary := l.Run("load-history").Expect(0, "done").Table("public.pay").Fields["boundary"]
	require.Equal(t, "0/16B3748", boundary.(map[string]any)["position"])
	l.Run("reconcile").Expect(0, "equal")

	db.Exec("DELETE FROM pay WHERE id = 2; INSERT INTO pay (id) VALUES (4), (5)")
	l.EditPlan("from: csv", "from: text")
	l.AddToEntry("public.pay", `files: {escape: backslash, null_marker: '\N', rows: 3, sums: {amount: -5.5}}`)
	require.EqualValues(t, 3, l.Run("load-history", "--reload").Expect(0, "done").Table("public.pay").Rows)
	different := l.Run("reconcile").Expect(3, "different").Table("public.pay").Fields
	require.Equal(t, []any{2.0, 1.0, 0.0}, []any{different["missing"], different["extra"], different["changed"]})
	l.Run("incremental-merge").Expect(0, "done")
	l.Run("reconcile").Expect(0, "equal")
}
