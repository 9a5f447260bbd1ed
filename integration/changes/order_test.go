package changes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	notes    = "SELECT * FROM raw.orders ORDER BY id"
	alone    = "load: none, merge: {by: changes, from: events}"
	kept     = `"__debezium_unavailable_value"`
	threeRow = `{"id":%d,"a":%s,"b":%s}`
)

func row(id int, a, b string) string { return fmt.Sprintf(threeRow, id, a, b) }

func (r *rig) startAlone() {
	r.create("orders (id INT64, a STRING, b STRING)")
	r.plan(alone)
}

func TestALateEventNeverWins(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.startAlone()
		r.deliverLines("b/1", event("u", 1000, row(1, `"new"`, "null")), event("d", 1001, `{"id":2}`), event("c", 10, row(3, `"a1"`, `"b1"`)),
			event("u", 40, row(3, kept, kept)), event("c", 20, row(4, `"old key"`, "null")),
			strings.Replace(event("u", 21, row(5, `"new key"`, "null")), `"before":null`, `"before":{"id":4}`, 1))
		r.merge(0, "done")
		require.Equal(t, "1 new <NULL>|3 a1 b1|5 new key <NULL>", r.rows(notes))

		// In text 999 would sort after 1000. The third sets a value that a newer event had only kept.
		r.deliverLines("a/1", event("c", 999, row(1, `"old"`, "null")), event("c", 998, row(2, `"dead"`, "null")), event("u", 30, row(3, `"a3"`, kept)))
		require.EqualValues(t, 1, r.merge(0, "done").Fields["keys_changed"])
		r.deliverLines("a/2", event("u", 20, row(3, `"a2"`, `"b2"`)))
		r.merge(0, "done")
		require.Equal(t, "1 new <NULL>|3 a3 b2|5 new key <NULL>", r.rows(notes))

		r.deliverLines("a/3", event("t", 500, "null"), event("c", 400, row(6, `"gone"`, "null")))
		r.merge(0, "done")
		r.deliverLines("a/4", event("c", 401, row(7, `"gone"`, "null")))
		require.EqualValues(t, 1, r.merge(0, "unchanged").Fields["files"])
		require.NotContains(t, r.merge(0, "unchanged").Fields, "files")
		require.Equal(t, "1 new <NULL>", r.rows(notes))
	})
}

// The embedded warehouse numbers its rows by that name.
func TestOfEventsAtOnePositionTheLastWinsAlsoBesideAColumnNamedRowID(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a", "RowID"} {
		r := newRig(t, embedded)
		r.create("orders (id INT64, " + name + " INT64, b STRING)")
		r.plan(alone)
		change := func(id int, b string) string { return event("u", 5, fmt.Sprintf(`{"id":%d,%q:0,"b":%q}`, id, name, b)) }
		r.deliverLines("1", change(1, "z"), change(2, "first"), change(1, "last"), change(2, "last"))
		r.merge(0, "done")
		require.Equal(t, "1 0 last|2 0 last", r.rows(notes))
	}
}

func TestAFloodOfBadEventsIsCountedAndNotAllListed(t *testing.T) {
	r := onEmbedded(t)
	r.startAlone()
	for file := range 30 {
		r.deliver(fmt.Sprint(file), []byte(strings.Repeat("no event\n", 1000)))
	}
	result := r.merge(5, "refused")
	require.EqualValues(t, 30_000, result.Fields["quarantined"])
	listing, err := os.ReadFile(result.Fields["quarantine"].(string))
	require.NoError(t, err)
	require.Equal(t, 30, strings.Count(string(listing), `{"position":1,`), "each file has its first")
	require.Less(t, strings.Count(string(listing), `"position"`), 10_031)
}

func TestABackfilledRowBeatsOnlyChangesFromLongBefore(t *testing.T) {
	r := onEmbedded(t)
	r.startAlone()
	change := func(method, hour string, id int) string {
		return fmt.Sprintf(`{"read_method":%q,"source_timestamp":"2026-01-01T%s:00Z","source_metadata":{"lsn":"0/A%d"},"payload":%s}`, method, hour, id, row(id, `"`+method+`"`, "null"))
	}
	r.deliverLines("1", change("cdc", "01:00", 1), change("cdc", "11:59", 2), change("cdc", "01:00", 3), change("backfill", "12:00", 3), change("backfill", "12:00", 4))
	r.merge(0, "done")
	r.deliverLines("2", change("backfill", "12:00", 1), change("backfill", "12:00", 2), change("cdc", "01:00", 3), change("cdc", "12:01", 4))
	r.merge(0, "done")
	require.Equal(t, "1 backfill|2 cdc|3 backfill|4 cdc", r.rows("SELECT id, a FROM raw.orders ORDER BY id"))
}

func TestAKeptValueIsOrderedAgainstABackfilledRowAsAnyOther(t *testing.T) {
	change := func(op string, lsn, minute int, a string) string {
		const form = `{"op":%q,"after":{"id":ID,"a":%s,"b":null},"source":{"schema":"public","table":"orders","lsn":%d,"ts_ms":%d}}`
		return fmt.Sprintf(form, op, a, lsn, 1_790_000_000_000+minute*60_000)
	}
	old, read, keeps := change("c", 1, 0, `"old"`), change("r", 50, 180, `"read"`), change("u", 60, 240, kept)
	near, skewed := change("u", 40, 170, `"near"`), change("u", 2, 999, `"skewed"`)
	stories := []struct {
		merges [4]string
		want   string
	}{
		{[4]string{old, read, keeps, old}, "read"},
		{[4]string{read, keeps, old, old}, "read"},
		{[4]string{old, keeps, read, old}, "read"},
		{[4]string{old + "\n" + read + "\n" + keeps, old, old, read}, "read"},
		{[4]string{old, keeps, old + "\n" + read, keeps}, "read"},
		{[4]string{read, keeps, near, old}, "near"},
		{[4]string{near, keeps, read, old}, "near"},
		{[4]string{old, keeps, near, read}, "near"},
		{[4]string{near, near, skewed, skewed}, "near"},
	}
	onBoth(t, func(t *testing.T, r *rig) {
		r.startAlone()
		var want []string
		for merge := range 4 {
			want = nil
			for id, story := range stories {
				r.deliverLines(fmt.Sprint(merge, "-", id), strings.ReplaceAll(story.merges[merge], "ID", fmt.Sprint(id)))
				want = append(want, fmt.Sprint(id, " ", story.want))
			}
			require.Zero(t, r.Run("incremental-merge").Exit)
		}
		require.Equal(t, strings.Join(want, "|"), r.rows("SELECT id, a FROM raw.orders ORDER BY id"))
	})
}

// The first release kept only a position for each such column.
func TestAHistoryWithoutTheTimesOfKeptValuesGoesByTheirPositions(t *testing.T) {
	r := onEmbedded(t)
	r.startAlone()
	r.deliverLines("1", event("c", 20, row(1, `"a20"`, "null")), event("u", 40, row(1, kept, "null")))
	r.merge(0, "done")
	history := r.Value("SELECT table_name FROM duckdb_tables() WHERE table_name LIKE '%history%'")
	r.SQL("ALTER TABLE raw." + history + " DROP COLUMN _dualrun_time_0")
	r.deliverLines("2", event("u", 30, row(1, `"a30"`, "null")), event("u", 10, row(1, `"a10"`, "null")))
	r.merge(0, "done")
	require.Equal(t, "1 a30 <NULL>", r.rows(notes))
}

func TestEventsWaitInQuarantineUntilTheirCauseIsMended(t *testing.T) {
	r := onEmbedded(t)
	r.load(orders, "merge: {by: changes, from: events}")
	r.db.Exec("UPDATE orders SET day = 'infinity' WHERE id = 1; UPDATE orders SET amount = 7 WHERE id = 2")
	first := event("u", 1, `{"id":1,"day":"infinity","amount":"0.01","changed":"2026-01-01T01:00:00Z"}`)
	second := event("u", 2, `{"id":2,"day":20454,"amount":"Arw=","changed":"2026-01-01T02:00:00Z"}`)
	r.deliverLines("1", first, second)
	r.deliverLines("2", `{"secret-value`)

	result := r.Run("incremental-merge").Expect(5, "refused")
	require.EqualValues(t, 2, result.Tables[0].Fields["quarantined"])
	require.Regexp(t, `number 1 of \S+events/1: column "day" .*out_of_range`, result.Message)
	require.NotContains(t, result.Stdout+result.Stderr, "secret-value")
	require.Equal(t, "7.00", r.Value("SELECT amount FROM raw.orders WHERE id = 2"))
	listing, err := os.ReadFile(result.Tables[0].Fields["quarantine"].(string))
	require.NoError(t, err)
	require.Contains(t, string(listing), `{"position":1,"reason":"it is not valid JSON`)

	r.db.Exec("UPDATE orders SET day = '2026-01-01' WHERE id = 1")
	r.Run("reconcile").Expect(0, "equal")
	require.Contains(t, r.Run("swap-view").Expect(4, "refused").Message, "the quarantine holds 2 change events")

	r.deliverLines("1", second)
	require.NoError(t, os.Remove(filepath.Join(r.Folder, "events", "2")))
	require.Contains(t, r.merge(5, "refused").Message, "that file is gone")
	r.deliverLines("2", second)
	r.merge(0, "unchanged")
	r.Run("reconcile").Expect(0, "equal")
	r.Run("swap-view").Expect(0, "done")
}

func TestThePlansRulesApplyToEventsAndReplayThem(t *testing.T) {
	r := onEmbedded(t)
	r.create("orders (id INT64, amount NUMERIC(10,2), seen TIMESTAMP, note STRING)")
	r.plan(alone)
	r.deliverLines("1", event("c", 1, `{"id":1,"amount":1.005,"seen":1767268800000,"note":"x  "}`))
	require.Contains(t, r.merge(5, "refused").Message, `column "amount" holds a value`)
	r.plan("load: none, columns: {amount: {round: true}, seen: {zone: Europe/Berlin}, note: {trim: true}}, merge: {by: changes, from: events}")
	require.Contains(t, r.merge(5, "refused").Message, `could be in micros or millis`)
	r.EditPlan("from: events", "from: events, encodings: {seen: millis}")
	r.merge(0, "done")
	require.Equal(t, "1 1.01 2026-01-01 11:00:00+00 x", r.rows(notes))
}

func TestWhatWouldPassForNoChangesIsRefused(t *testing.T) {
	r := onEmbedded(t)
	r.startAlone()
	r.deliverLines("1", strings.Replace(event("c", 1, row(1, "null", "null")), "orders", "Orders", 1))
	require.Contains(t, r.merge(5, "refused").Message, "other tables, such as public.Orders")
	r.EditPlan("from: events", "from: evnets")
	require.Contains(t, r.merge(5, "refused").Message, "there is no folder")
}

func TestEmptyingATableNeedsConfirming(t *testing.T) {
	r := onEmbedded(t)
	r.load(orders, followed)
	r.deliverLines("1", event("t", 1, "null"))
	require.Contains(t, r.merge(5, "refused").Message, "DUALRUN_CONFIRM_SHRINK")
	require.Equal(t, "500", r.Value("SELECT COUNT(*) FROM raw.orders"))
	r.With("DUALRUN_CONFIRM_SHRINK=public.orders").Run("incremental-merge").Expect(0, "done")
	require.Equal(t, "0", r.Value("SELECT COUNT(*) FROM raw.orders"))
}

func TestAnAppendOnlyTableIsReadLikeFiles(t *testing.T) {
	r := onEmbedded(t)
	r.create("orders (id INT64, a STRING, b BYTES)",
		"log (id INT64, a STRING, b BYTES, datastream_metadata STRUCT(UUID STRING, SOURCE_TIME_ BIGINT, CHANGE_TYPE STRING, SORT_KEYS STRING[]))")
	r.SQL("ALTER TABLE raw.log RENAME datastream_metadata.SOURCE_TIME_ TO SOURCE_TIMESTAMP")
	r.plan("load: none, merge: {by: changes, table: raw.log}")
	r.SQL(`INSERT INTO raw.log VALUES (1, 'read', NULL, ('u', 5000, 'INSERT', ['5000', '', '0'])), (2, 'read', NULL, ('u', 5000, 'INSERT', ['5000', '', '0'])),
		(1, 'last', '\xFF', ('u', 9000000, 'UPDATE-INSERT', ['9000000', 'bin.000002', '1000']))`)
	r.merge(0, "done")
	r.SQL(`INSERT INTO raw.log VALUES (1, 'late', NULL, ('u', 4000, 'UPDATE-INSERT', ['4000', 'bin.000002', '999'])), (2, NULL, NULL, ('u', 4000, 'DELETE', ['4000', 'bin.000001', '7'])),
		(3, '', NULL, ('u', 4000, 'INSERT', ['4000', 'bin.000001', '8']))`)
	require.EqualValues(t, 5, r.merge(0, "done").Fields["events"])
	require.Equal(t, "1 last /w==|3  <NULL>", r.rows("SELECT id, a, TO_BASE64(b) FROM raw.orders ORDER BY id"))
}
