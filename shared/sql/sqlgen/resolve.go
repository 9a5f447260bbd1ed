package sqlgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dualrun/dualrun/shared/value/schema"
)

// ownMoment names the columns of the history for a partial column. The position is NULL unless the
// column's value is older than its row. The time is NULL where it is not known.
func ownMoment(index int) moment {
	return moment{positionColumn + "_" + strconv.Itoa(index), timeColumn + "_" + strconv.Itoa(index)}
}

// Columns are those of the side table.
func (h History) Columns() schema.Columns {
	columns := slices.Clone(ChangeColumns[:3])
	for i := range h.Partial {
		own := ownMoment(i)
		columns = append(columns, schema.Column{Name: own.position, Type: schema.Of(schema.String)}, schema.Column{Name: own.time, Type: schema.Of(schema.Int64)})
	}
	return columns
}

// moment is the expressions of a position and a time.
type moment struct{ position, time string }

func momentOf(alias string) moment {
	return moment{alias + "." + positionColumn, alias + "." + timeColumn}
}

// after goes by position, and by time only between a logged change and a backfilled row, which has none in the log.
func (a moment) after(b moment) string {
	return fmt.Sprintf("CASE WHEN (%[1]s < '%[5]s') = (%[3]s < '%[5]s') THEN %[1]s > %[3]s ELSE %[2]s > %[4]s END", a.position, a.time, b.position, b.time, Logged)
}

func (h History) truncate() moment {
	return moment{"'" + h.Truncated.Position + "'", strconv.FormatInt(h.Truncated.Time, 10)}
}

func (m Merge) history() string {
	if m.History.Forget {
		return "(SELECT * FROM " + m.Table(m.History.Table) + " WHERE FALSE)"
	}
	return m.Table(m.History.Table)
}

func (m Merge) outlivesTruncate() string {
	var key schema.Columns
	for _, name := range m.Key {
		column, _ := m.Target.Columns.Find(name)
		key = append(key, column)
	}
	text := RowText(m, key, func(c schema.Column) string { return m.Target.Value(m, c.Name) })
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS h WHERE h.%s = %s AND %s)", m.history(), keyColumn, text, momentOf("h").after(m.History.truncate()))
}

// precedence is what a key's changes sort by, the latest last.
func precedence(first []string) []string { return append(first, positionColumn, originColumn) }

// latest keeps one row for each key, of those that meet a condition.
func latest(rows, condition string, first ...string) string {
	return fmt.Sprintf("(SELECT * FROM (SELECT e.*, ROW_NUMBER() OVER (PARTITION BY e.%s ORDER BY %s) AS _dualrun_rank FROM %s AS e WHERE %s) AS e WHERE e._dualrun_rank = 1)",
		keyColumn, List(precedence(first), func(name string) string { return "e." + name + " DESC" }), rows, condition)
}

// RowPicker is a Dialect that finds the latest changes faster by their rows' numbers than by sorting whole rows.
type RowPicker interface {
	// RowNumber is the name by which a table's rows have theirs, unless a column has that name.
	RowNumber() string
	// AtGreatest is the aggregate of a value in the row that sorts last by some others.
	AtGreatest(value, by string) string
}

// Repeats counts the staged changes beyond one for each key. It is empty where asking costs more than it can save.
func (m Merge) Repeats() string {
	_, picks := m.Dialect.(RowPicker)
	byColumn := m.History != nil && len(m.History.Partial) > 0 // which has no use for the answer
	if !picks || byColumn {
		return ""
	}
	return fmt.Sprintf("SELECT COUNT(*) - COUNT(DISTINCT %s) AS repeats FROM %s", keyColumn, m.Table(m.Staged))
}

// latestStaged is latest where only the staged columns are wanted. Rows makes the rows to choose among from the staged ones.
func (m Merge) latestStaged(rows func(staged string) string, condition string, first ...string) string {
	staged := m.Table(m.Staged)
	if m.Distinct {
		return fmt.Sprintf("(SELECT * FROM %s AS e WHERE %s)", rows(staged), condition)
	}
	picker, ok := m.Dialect.(RowPicker)
	if !ok || slices.ContainsFunc(m.Target.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, picker.RowNumber()) }) {
		return latest(rows(staged), condition, first...)
	}
	numbered := fmt.Sprintf("(SELECT *, %s AS _dualrun_row FROM %s)", picker.RowNumber(), staged)
	return fmt.Sprintf("(SELECT * FROM %s WHERE %s IN (SELECT %s FROM %s AS e WHERE %s GROUP BY e.%s))", staged, picker.RowNumber(),
		picker.AtGreatest("e._dualrun_row", m.each("e.", precedence(first))), rows(numbered), condition, keyColumn)
}

const fresh = "_dualrun_fresh" // a change is newer than the one in effect

// judged is the staged changes, each with what the history has for its key.
func (m Merge) judged(rows string) string {
	h, condition := m.History, "TRUE"
	if h.Mixed { // a row that was read long after a change supersedes it
		rows = fmt.Sprintf("(SELECT e.*, MAX(IF(e.%s < '%s', e.%s, NULL)) OVER (PARTITION BY e.%s) AS _dualrun_read FROM %s AS e)", positionColumn, Logged, timeColumn, keyColumn, rows)
		condition = fmt.Sprintf("e.%[1]s >= COALESCE(e._dualrun_read, e.%[1]s)", timeColumn)
	}
	if h.Truncated != nil {
		condition += " AND " + momentOf("e").after(h.truncate())
	}
	var former string
	if len(h.Partial) > 0 {
		former = ", " + List(h.Columns().Names()[1:], func(name string) string { return "h." + name + " AS " + name + "_was" })
	}
	return fmt.Sprintf("(SELECT e.*, (h.%[1]s IS NULL OR %[2]s) AS %[3]s%[4]s FROM %[5]s AS e LEFT JOIN %[6]s AS h ON h.%[1]s = e.%[1]s WHERE %[7]s)",
		keyColumn, momentOf("e").after(momentOf("h")), fresh, former, rows, m.history(), condition)
}

// Resolve gives one row for each key that changes: as it is to be, and with its entry for the history.
func (m Merge) Resolve() string {
	var rows string
	switch {
	case m.History == nil:
		keyed := "TRUE"
		for _, name := range m.Key {
			keyed += " AND e." + m.Identifier(name) + " IS NOT NULL"
		}
		rows = m.latestStaged(func(staged string) string { return staged }, keyed, timeColumn)
	case len(m.History.Partial) == 0:
		rows = m.latestStaged(m.judged, "e."+fresh)
	default:
		return m.resolveByColumn()
	}
	return fmt.Sprintf("SELECT %s, FALSE AS %s FROM %s AS e", m.each("e.", slices.Concat(m.Target.Columns, ChangeColumns[:4]).Names()), orphanColumn, rows)
}

// afterOwn is true of a judged change that is later than the value which a partial column has kept.
func afterOwn(own moment) string {
	change, was := momentOf("e"), moment{"e." + own.position + "_was", "e." + own.time + "_was"}
	return fmt.Sprintf("%s IS NOT NULL AND COALESCE(%s, %s > %[1]s)", was.position, change.after(was), change.position)
}

// resolveByColumn takes each partial column from the latest change that has a value for it, else from
// the table. So a change that comes late still gives the value that a newer one had left out.
func (m Merge) resolveByColumn() string {
	pick := func(condition, alias, name string) string {
		return fmt.Sprintf("IF(%s, %s.%s, %s) AS %[3]s", condition, alias, m.Identifier(name), m.Target.Value(m, name))
	}
	ofRow := func(name string) string { return fmt.Sprintf("IF(c.%s, c.%[2]s, c.%[2]s_was)", fresh, name) }
	exists, deleted := m.Target.Value(m, m.Key[0])+" IS NOT NULL", "(c."+fresh+" AND c."+DeletedColumn+")"
	values := []string{"c." + keyColumn, ofRow(positionColumn) + " AS " + positionColumn, ofRow(timeColumn) + " AS " + timeColumn, deleted + " AS " + DeletedColumn}
	joins, lacking, late := "", "FALSE", "FALSE"
	for index, column := range m.Target.Columns {
		if !slices.Contains(m.History.Partial, column.Name) {
			values = append(values, pick("c."+fresh, "c", column.Name))
		} else {
			own := ownMoment(slices.Index(m.History.Partial, column.Name))
			alias := "v" + strconv.Itoa(index)
			found := alias + "." + keyColumn + " IS NOT NULL"
			has := fmt.Sprintf("COALESCE(e.%s, '') NOT LIKE '%%%s%%' AND (e.%s OR %s AND NOT e.%s)", UnchangedColumn, UnchangedMark(index), fresh, afterOwn(own), DeletedColumn)
			joins += fmt.Sprintf(" LEFT JOIN %s AS %s ON %[2]s.%[3]s = c.%[3]s", latest("judged", has), alias, keyColumn)
			values = append(values, pick(found, alias, column.Name),
				fmt.Sprintf("NULLIF(COALESCE(%s.%s, c.%s_was, c.%[2]s_was, ''), %[4]s) AS %[3]s", alias, positionColumn, own.position, ofRow(positionColumn)),
				fmt.Sprintf("COALESCE(%s.%s, IF(c.%s_was IS NULL, c.%[2]s_was, c.%[4]s_was)) AS %[4]s", alias, timeColumn, own.position, own.time))
			lacking += fmt.Sprintf(" OR IF(%s, %s.%s, NOT (%s))", found, alias, DeletedColumn, exists)
			late += " OR " + found
		}
	}
	for i, name := range m.History.Partial { // one that the table has lost since keeps its place
		if m.Target.Columns.Index(name) < 0 {
			own := ownMoment(i)
			values = append(values, "c."+own.position+"_was AS "+own.position, "c."+own.time+"_was AS "+own.time)
		}
	}
	return fmt.Sprintf("WITH judged AS %s SELECT %s, (NOT %s AND (%s)) AS %s FROM %s AS c LEFT JOIN (SELECT %s.* %s) AS %[7]s ON %[9]s%s WHERE c.%s OR %s AND (%s)",
		m.judged(m.Table(m.Staged)), strings.Join(values, ", "), deleted, lacking, orphanColumn, latest("judged", "TRUE", fresh),
		rowAlias, m.Target.From(m), m.sameKey(), joins, fresh, exists, late)
}
