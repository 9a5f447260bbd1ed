package duckdb

import (
	"fmt"
	"maps"
	"strings"

	"github.com/dualrun/dualrun/shared/value/schema"
)

// typeName spells a type as DuckDB does. Without an extension it has no GEOGRAPHY, so that stays text.
func typeName(t schema.Type) string {
	if element, isArray := t.Element(); isArray {
		return typeNames.Of(element) + "[]"
	} else if t.Shape == schema.JSON || t.Shape == schema.Interval {
		return t.Shape
	}
	return typeNames.Of(t)
}

// describedAs is typeName as DuckDB gives it back.
func describedAs(t schema.Type) string {
	return strings.Replace(typeName(t), "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE", 1)
}

// asStored gives columns as DuckDB describes them once they are made.
func asStored(columns schema.Columns) (stored schema.Columns) {
	for _, column := range columns {
		stored = append(stored, columnOf(column.Name, describedAs(column.Type)))
	}
	return stored
}

// shape records which of these columns have one.
func (n *note) shape(columns schema.Columns) {
	n.Shaped = maps.Collect(maps.All(n.Shaped))
	for _, column := range columns {
		if delete(n.Shaped, column.Name); column.Type.Shape != "" {
			n.Shaped[column.Name] = column.Type
		}
	}
}

// restoreShapes gives a table's columns the shapes that they were made with, unless someone has altered them.
func (n note) restoreShapes(columns schema.Columns) {
	for i, column := range columns {
		if shaped, ok := n.Shaped[column.Name]; ok && column.Native == describedAs(shaped) {
			columns[i].Type = shaped
		}
	}
}

const (
	intervalMonths = "(datepart('year', @) * 12 + datepart('month', @))"
	intervalMicros = "((datepart('hour', @) * 60 + datepart('minute', @)) * 60000000 + datepart('microsecond', @))"
	intervalText   = "regexp_replace(printf('%s%d-%d %d %s%d:%d:%d.%06d', IF(MONTHS < 0, '-', ''), abs(MONTHS) // 12, abs(MONTHS) % 12, datepart('day', @), IF(MICROS < 0, '-', ''), " +
		`abs(MICROS) // 3600000000, abs(MICROS) // 60000000 % 60, abs(MICROS) // 1000000 % 60, abs(MICROS) % 1000000), '\.0{6}$|(\.\d{3})000$', '\1')`
	intervalValue = `CAST(regexp_replace(@, '^(-?)(\d+)-(\d+) (\S+) (-?)(\d+):(\d+):(\S+)$', '\1\2 years \1\3 months \4 days \5\6 hours \5\7 minutes \5\8 seconds') AS INTERVAL)`
)

// textOf gives the text that stands for a shaped value, and any other value as it is.
func textOf(value string, t schema.Type) string {
	if element, isArray := t.Element(); isArray {
		text := "replace(replace(e, '%', '%25'), ',', '%2C')"
		if element.Kind != schema.String {
			text = "(" + dialect{}.Canonical("e", element) + ")::VARCHAR"
		}
		return fmt.Sprintf("CASE WHEN %[1]s IS NULL THEN '%%' WHEN len(%[1]s) > 0 THEN array_to_string(list_transform(%[1]s, lambda e: coalesce(%[2]s, '%%')), ',') END", value, text)
	} else if t.Shape == schema.Interval {
		return strings.ReplaceAll(strings.NewReplacer("MONTHS", intervalMonths, "MICROS", intervalMicros).Replace(intervalText), "@", value)
	}
	return value
}

var elementValues = map[schema.Kind]string{
	schema.String:    "replace(replace(e, '%2C', ','), '%25', '%')",
	schema.Date:      "DATE '1970-01-01' + e::INTEGER",
	schema.DateTime:  "make_timestamp(e::BIGINT)",
	schema.Timestamp: "make_timestamptz(e::BIGINT)",
}

// valueOf is the reverse of textOf.
func valueOf(text string, t schema.Type) string {
	if element, isArray := t.Element(); isArray {
		text = "coalesce(string_split(" + text + ", ','), [])"
		if value := elementValues[element.Kind]; value != "" {
			text = "list_transform(" + text + ", lambda e: " + value + ")"
		}
	} else if t.Shape == schema.Interval {
		return strings.ReplaceAll(intervalValue, "@", text)
	}
	return text + "::" + typeName(t)
}
