package textfile

import (
	"cmp"
	"slices"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// isTypical rules out values with line ends, in which a piece might begin.
func (s *seenRows) isTypical(lines int) bool { return int64(lines) < s.rows+int64(s.firstLine) }

// cellForms is a set of the ways to write a cell: in quotes or not, as NULL or not, and empty or not.
type cellForms uint8

func formOf(c *cell) cellForms {
	return 1 << (column.Truth(c.quoted) | column.Truth(c.null)<<1 | column.Truth(c.text == "")<<2)
}

// readOn passes over a column's cells where they can show nothing new: all are usual values of the guessed type,
// in forms that have been seen.
func (s *seenRows) readOn(r *Reader, w window, last bool, shape *Shape, builder *column.Builder) (findings, error) {
	rows, later := newDelimitedRows(shape, builder), s.newFindings(r)
	seenForms := make([]cellForms, len(s.columns))
	rows.parsed = func(at int, found parsedCells) {
		if !found.usual || found.forms&^seenForms[at] != 0 || !s.columns[at].expects(found.as, found.Values) {
			later.seeColumn(r, rows, at)
			seenForms[at] |= found.forms
		}
	}
	w.beforeMoving = rows.parse
	_, err := later.read(r, w, false, last, rows.add)
	return later, cmp.Or(rows.parse(), err)
}

// expects reports that these usual values of a type cannot change the column's field.
func (s *seenColumn) expects(t schema.Type, values []string) bool {
	if t.Kind == schema.String && (!s.unenclosed || slices.ContainsFunc(values, mayMeanNull)) {
		return false
	}
	return !s.sawT && s.Expects(t) // a `true` after `t` and `f` is text
}

func (s *seenRows) seeColumn(r *Reader, rows *delimitedRows, at int) {
	for row, line := range rows.lines {
		s.see(r, at, &rows.cells[row*len(s.columns)+at], line)
	}
}
