package events

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/schema"
)

const metadataColumn = "datastream_metadata"

// Table is one of Datastream's append-only tables in the warehouse.
type Table struct {
	columns schema.Columns
	fields  fields
}

// NewTable reports false for a table that Datastream did not make.
func NewTable(columns schema.Columns) (t Table, ok bool) {
	t.fields = fields{}
	for _, column := range columns {
		if strings.EqualFold(column.Name, metadataColumn) {
			ok = true
			continue
		}
		t.columns = append(t.columns, column)
		t.fields[column.Name] = &field{kind: column.Type.Kind, binary: column.Type.Kind == schema.Bytes, json: column.Native == "JSON", interval: column.Native == "INTERVAL"}
	}
	return t, ok
}

// Time is the expression of an event's time in milliseconds.
func (Table) Time(d sqlgen.Syntax, rows sqlgen.Summary) string {
	return rows.Value(d, metadataColumn) + ".SOURCE_TIMESTAMP"
}

// Select is the expressions of the values that ReadRow takes.
func (t Table) Select(d sqlgen.Syntax, rows sqlgen.Summary) string {
	return fmt.Sprintf("%s, %s.CHANGE_TYPE, ARRAY_TO_STRING(%[2]s.SORT_KEYS, ' ') AS _dualrun_sort_keys, ", t.Time(d, rows), rows.Value(d, metadataColumn)) +
		sqlgen.List(t.columns, func(c schema.Column) string {
			switch {
			case c.Type.Kind == schema.Bytes:
				return "TO_BASE64(" + rows.Value(d, c.Name) + ") AS " + d.Identifier(c.Name)
			case t.fields[c.Name].interval:
				return "CAST(" + rows.Value(d, c.Name) + " AS STRING) AS " + d.Identifier(c.Name)
			}
			return rows.Value(d, c.Name)
		})
}

// The sort keys after the time are a position, whose database their number tells.
var sortKeyNames = map[int][]string{1: {"lsn"}, 2: {"log_file", "log_position"}, 3: {"scn", "rs_id", "ssn"}}

// ReadRow reads one row as the event that Datastream would have written to a file.
func (r *Reader) ReadRow(t Table, values []sql.NullString, number int, visit Visit) error {
	_, position, _ := strings.Cut(values[2].String, " ")
	keys := strings.Fields(position)
	time, _ := strconv.ParseInt(values[0].String, 10, 64)
	text := fmt.Appendf(r.written[:0], `{"source_timestamp":%d,`, time)
	// A backfilled row has no position, or from Oracle only an SCN.
	if strings.Trim(position, "0 ") == "" || strings.HasSuffix(position, "  0") {
		text = append(text, `"read_method":"backfill",`...)
	}
	text = appendString(append(text, `"source_metadata":{"change_type":`...), values[1].String)
	for i, name := range sortKeyNames[len(keys)] {
		text = appendString(appendName(text, 1+i, name), keys[i])
	}
	text = append(text, `},"payload":{`...)
	for i, column := range t.columns {
		if text = appendName(text, i, column.Name); values[3+i].Valid {
			text = appendString(text, values[3+i].String)
		} else {
			text = append(text, "null"...)
		}
	}
	text = append(text, "}}"...)
	r.written = text
	parsed, err := r.parser.parse(text)
	if err != nil {
		return visit(number, new(Event), err)
	}
	return r.emit(parsed, t.fields, number, visit)
}
