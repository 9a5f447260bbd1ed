package cutover_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/harness"
)

func TestTheReportShowsHostileNamesAndValuesAsText(t *testing.T) {
	t.Parallel()
	const table = `"<img src=x>` + "\u202e" + `"`
	s := embedded(t, harness.NewPostgres(t, `CREATE TABLE `+table+` (id int PRIMARY KEY, "<b>" text, mail text, price numeric(9,2));
		INSERT INTO `+table+` VALUES (1, '<script>alert(1)</script>', 'ana@example.com', 1.50)`))
	plan := func(columns string) {
		s.plan(quickGate, "  - source: 'public."+table+"'\n    target: raw.a\n    wave: 1\n    key: [id]\n    columns: {'<b>': {name: b}"+columns+"}\n"+
			"    accept: [{column: price, tolerance: 9000, reason: '<u>half-even', owner: ana, ticket: FIN-7}]\n")
	}
	plan("")
	assert.Equal(t, s.Path("report.html"), s.Run("migrate").Expect(0, "equal").Fields["report"])
	s.act("signoff", "--by", `"><svg onload=x>`, "--reason", "</table>{{.}}").Expect(0, "done")
	s.SQL("UPDATE raw.a SET b = '</td>', mail = 'bo@example.com', price = 7778.27")
	s.Run("reconcile").Expect(3, "different")

	page := s.read("report.html")
	for _, shown := range []string{"&lt;img src=x&gt;", "&lt;script&gt;alert(1)", "&lt;/td&gt;", "&lt;b&gt;", "&lt;svg onload", "&lt;u&gt;half-even", "FIN-7", "ana@example.com", `data-is="open"`, "throughput"} {
		assert.Contains(t, page, shown)
	}
	for _, live := range []string{"<img", "<script", "<svg onload", "<u>", "\u202e", "http://", "https://"} {
		assert.NotContains(t, page, live)
	}
	const greatestDifference = `<td class="number">7776.77`
	assert.Contains(t, page, greatestDifference)
	plan(", mail: {personal: true}, price: {personal: true}")
	s.Run("report").Expect(0, "done")
	assert.NotContains(t, s.read("report.html"), "@example.com", "also in examples from before it was marked")
	assert.NotContains(t, s.read("report.html"), greatestDifference)
}

func TestOnlyTheLastTaskWritesTheReportAndNoVerdictHangsOnIt(t *testing.T) {
	t.Parallel()
	s := embedded(t, harness.NewPostgres(t, tablesOf("a", "b")))
	s.plan(quickGate, entry("a", 1), entry("b", 1))
	s.Run("load-history").Expect(0, "done")
	for task := range 3 { // the last has no table
		assert.NoFileExists(t, s.Path("report.html"))
		s.With("DUALRUN_RUN=sharded", "CLOUD_RUN_TASK_COUNT=3", "CLOUD_RUN_TASK_INDEX="+strconv.Itoa(task)).Run("reconcile").Expect(0, "equal")
	}
	assert.Equal(t, 2, strings.Count(s.read("report.html"), `<i class="equal" style`))

	require.NoError(t, os.Remove(s.Path("report.html")))
	require.NoError(t, os.Mkdir(s.Path("report.html"), 0o700))
	assert.Contains(t, s.Run("reconcile").Expect(0, "equal").Stderr, "the report could not be written")
	s.Run("report").Expect(5, "refused")
}
