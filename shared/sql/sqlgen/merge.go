package sqlgen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dualrun/dualrun/shared/value/schema"
)

// The columns that a staged change has after those of its table.
const (
	keyColumn       = "_dualrun_key"       // the canonical text of the key
	positionColumn  = "_dualrun_position"  // sorts as the source's log does
	timeColumn      = "_dualrun_time"      // settles between a logged change and a backfilled row
	DeletedColumn   = "_dualrun_deleted"   // if so, it has only the key
	UnchangedColumn = "_dualrun_unchanged" // the UnchangedMark of each column that it has no value for
	originColumn    = "_dualrun_origin"    // where it was read, which also breaks ties
	orphanColumn    = "_dualrun_orphan"    // of a resolved row: an unchanged value is nowhere to be found
)

// ChangeColumns are those columns, in their order.
var ChangeColumns = schema.Columns{
	{Name: keyColumn, Type: schema.Of(schema.String)},
	{Name: positionColumn, Type: schema.Of(schema.String)},
	{Name: timeColumn, Type: schema.Of(schema.Int64)},
	{Name: DeletedColumn, Type: schema.Of(schema.Bool)},
	{Name: UnchangedColumn, Type: schema.Of(schema.String)},
	{Name: originColumn, Type: schema.Of(schema.Int64)},
}

// AsChanges is a query, in parentheses, for rows followed by ChangeColumns. Their time is the mark's
// value, and their origin their hash. The key and the mark are positions among the rows' columns.
func AsChanges(d Dialect, rows Summary, key []int, mark int) string {
	value := func(c schema.Column) string { return rows.Value(d, c.Name) }
	var keyColumns schema.Columns
	for _, at := range key {
		keyColumns = append(keyColumns, rows.Columns[at])
	}
	time := d.Ordinal(d.Canonical(value(rows.Columns[mark]), rows.Columns[mark].Type), schema.Int64)
	values := []string{RowText(d, keyColumns, value), "''", time, "FALSE", "''", rows.Hash(d)}
	for i, column := range ChangeColumns {
		values[i] += " AS " + column.Name
	}
	return fmt.Sprintf("(SELECT %s, %s %s)", List(rows.Columns, value), strings.Join(values, ", "), rows.From(d))
}

// Logged starts the position of a change from the log, and so sorts it after every backfilled row.
const Logged = "1"

// UnchangedMark stands for the table's column at an index.
func UnchangedMark(index int) string { return "<" + strconv.Itoa(index) + ">" }

// Moment is a change's place in its source's history. Its position has only letters and digits.
type Moment struct {
	Position string `json:"position"`
	Time     int64  `json:"time"`
}

// History is what orders changes across runs. For each key that ever changed, a side table keeps the
// moment of the change in effect, also if that was a delete.
type History struct {
	Table schema.Name
	// Forget starts it anew.
	Forget bool
	// Partial are the columns that some change has left unchanged. Each has a moment of its own.
	Partial []string
	// Mixed is set if both logged changes and backfilled rows are staged.
	Mixed bool
	// Truncated is the last truncate, and Truncating is set until that has been applied.
	Truncated  *Moment
	Truncating bool
}

// Merge is the statements that put staged changes into a table, the latest for each key.
type Merge struct {
	Dialect
	Target  Summary // its Where holds the rows that can change, as they are before and after
	Key     []string
	History *History // nil if every staged change is newer than the table; they then go by their time

	Staged   schema.Name
	Distinct bool        // no key is staged twice, as in a backfill, so there is no latest change to look for
	Resolved schema.Name // holds the rows of Resolve
}

// each gives the names as columns of an alias.
func (m Merge) each(alias string, names []string) string {
	return List(names, func(name string) string { return alias + m.Identifier(name) })
}

// sameKey joins a row of the target with a change, whose alias is c.
func (m Merge) sameKey() string { return m.Target.sameKey(m, m.Key) }

// Chunks gives the numbers of the chunks that the staged rows lie in, once each.
func (m Merge) Chunks(deletesToo bool) string {
	staged := Summary{Table: m.Staged, Axis: m.Target.Axis, Shift: m.Target.Shift}
	if !deletesToo {
		staged.Filter = "NOT " + DeletedColumn
	}
	return "SELECT DISTINCT " + staged.Chunk(m) + " AS chunk " + staged.From(m)
}

// FormerChunks gives those in which the table has the staged keys now. It reads only the key and the axis.
func (m Merge) FormerChunks(deletesOnly bool) string {
	table, condition := m.Target, m.sameKey()
	if deletesOnly {
		condition += " AND c." + DeletedColumn
	}
	table.Where, table.Filter = schema.Selection{}, fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS c WHERE %s)", m.Table(m.Staged), condition)
	return "SELECT DISTINCT " + table.Chunk(m) + " AS chunk " + table.From(m)
}

// Added describes the rows that the merge writes.
func (m Merge) Added() Summary {
	return Summary{Table: m.Resolved, Columns: m.Target.Columns, Axis: m.Target.Axis, Shift: m.Target.Shift, Filter: "NOT " + DeletedColumn + " AND NOT " + orphanColumn}
}

// Split describes the rows of Target that give way, and those that stay.
func (m Merge) Split() (removed, kept Summary) {
	removed, kept = m.Target, m.Target
	matched := m.resolves(m.sameKey())
	removed.Filter, kept.Filter = matched, "NOT "+matched
	if m.History != nil && m.History.Truncating {
		removed.Filter, kept.Filter = "("+matched+" OR NOT "+m.outlivesTruncate()+")", kept.Filter+" AND "+m.outlivesTruncate()
	}
	return removed, kept
}

// Count gives the number of keys that change.
func (m Merge) Count() string { return "SELECT COUNT(*) AS changed FROM " + m.applied() + " AS c" }

// Orphans gives the origins of the changes that cannot be applied yet.
func (m Merge) Orphans() string {
	return fmt.Sprintf("SELECT e.%s FROM %s AS e JOIN %s AS c ON c.%[4]s = e.%[4]s WHERE c.%s", originColumn, m.Table(m.Staged), m.Table(m.Resolved), keyColumn, orphanColumn)
}

func (m Merge) applied() string {
	return fmt.Sprintf("(SELECT * FROM %s WHERE NOT %s)", m.Table(m.Resolved), orphanColumn)
}

// Statements change the table and its history: by a MERGE each if updates are wanted, else by deletes
// and inserts. With several batches of rows, no statement changes more than one.
func (m Merge) Statements(batches []schema.Selection, updates bool) (statements []string) {
	names, merges := m.Target.Columns.Names(), updates && len(batches) == 1
	var inserts []string
	for _, batch := range batches {
		remove, added := m.Target.Delete(m, batch)+" AND ", m.Added()
		if m.History != nil && m.History.Truncating {
			statements = append(statements, remove+"NOT "+m.outlivesTruncate())
		}
		if added.Where = batch; !merges {
			statements, inserts = append(statements, remove+m.resolves(m.sameKey())), append(inserts, added.InsertInto(m, m.Target.Table, names))
		}
	}
	if statements = append(statements, inserts...); merges {
		statements = append(statements, m.upsert(m.Target.Table, m.sameKey()+" AND "+m.Target.condition(m), names, true))
	}
	if m.History == nil {
		return statements
	}
	history, names, sameKey := Summary{Table: m.History.Table}, m.History.Columns().Names(), rowAlias+"."+keyColumn+" = c."+keyColumn
	if !m.History.Forget && updates {
		return append(statements, m.upsert(history.Table, sameKey, names, false))
	} else if !m.History.Forget {
		history.Filter = m.resolves(sameKey)
	}
	return append(statements, "DELETE "+history.From(m), Summary{Query: m.applied()}.InsertInto(m, history.Table, names))
}

// resolves is true of a row for which there is a change to apply.
func (m Merge) resolves(sameKey string) string {
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS c WHERE %s AND NOT c.%s)", m.Table(m.Resolved), sameKey, orphanColumn)
}

func (m Merge) upsert(table schema.Name, on string, names []string, deletes bool) string {
	var remove, unless string
	if deletes {
		remove, unless = " WHEN MATCHED AND c."+DeletedColumn+" THEN DELETE", " AND NOT c."+DeletedColumn
	}
	return fmt.Sprintf("MERGE INTO %s AS %s USING %s AS c ON %s%s WHEN MATCHED THEN UPDATE SET %s WHEN NOT MATCHED%s THEN INSERT (%s) VALUES (%s)",
		m.Table(table), rowAlias, m.applied(), on, remove,
		List(names, func(name string) string { return m.Identifier(name) + " = c." + m.Identifier(name) }), unless, m.each("", names), m.each("c.", names))
}
