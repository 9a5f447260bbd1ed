package textfile

import (
	"cmp"
	"slices"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// delimitedRows turns records into rows. It holds a few back, to parse them a column at a time.
type delimitedRows struct {
	*column.Builder
	// targets has one for each cell of a record, without a Node if that is no column. The file lacks those that are absent.
	targets []delimitedColumn
	absent  []*column.Node
	// cells and lines are those of the records that are held back.
	cells []cell
	lines []int
	// parsed, if set, is shown each column of those records before they are let go.
	parsed func(at int, found parsedCells)
	err    error

	values [column.TextRows]string
	filled [column.TextRows]byte
}

type delimitedColumn struct {
	*column.Node
	style spelling.Style
}

// parsedCells is one column of the records that are held back.
type parsedCells struct {
	column.Texts
	forms cellForms
	// usual says that all are usual values of the type.
	usual bool
	as    schema.Type
}

func newDelimitedRows(shape *Shape, builder *column.Builder) *delimitedRows {
	rows := &delimitedRows{Builder: builder, targets: make([]delimitedColumn, len(shape.layout.names))}
	nodes := slices.Clone(builder.Root.Children)
	for i, at := range column.Match(shape.Table, builder.Root.Field) {
		rows.targets[shape.layout.kept[i]] = delimitedColumn{nodes[at], shape.styles[shape.Table.Fields[i].Name]}
		nodes[at] = nil
	}
	rows.absent = slices.DeleteFunc(nodes, func(node *column.Node) bool { return node == nil })
	return rows
}

func (d *delimitedRows) add(row *record) error {
	d.cells, d.lines = append(d.cells, row.cells...), append(d.lines, row.line)
	if len(d.lines) < column.TextRows {
		return nil
	}
	return d.parse()
}

// parse has to be called before the window moves on, and at the end, when it repeats any failure.
func (d *delimitedRows) parse() error {
	if len(d.lines) > 0 {
		d.err = d.parseColumns()
		d.cells, d.lines = d.cells[:0], d.lines[:0]
	}
	return d.err
}

func (d *delimitedRows) parseColumns() error {
	for at := range d.targets {
		var found parsedCells
		if to := &d.targets[at]; to.Node != nil {
			var unfit int
			found = d.gather(at, to.Type)
			if found.usual, unfit = d.AddTexts(to.Node, found.Texts, &to.style); unfit >= 0 {
				return wrongType(d.lines[unfit], to.Node)
			}
		}
		if d.parsed != nil {
			d.parsed(at, found)
		}
	}
	for _, node := range d.absent {
		d.Nulls(node, len(d.lines))
	}
	return d.EndRows(len(d.lines))
}

// gather has no branch for the processor to guess wrongly.
func (d *delimitedRows) gather(at int, as schema.Type) parsedCells {
	shortest := 1 // an empty text is NULL
	if as.Kind == schema.String || as.Kind == schema.Bytes {
		shortest = 0
	}
	cells, width := d.cells[at:], len(d.targets)
	filled, count := d.filled[:len(d.lines)], 0
	var forms cellForms
	for row := range filled {
		c := &cells[row*width]
		has := column.Truth(!c.null) & column.Truth(len(c.text) >= shortest)
		d.values[count], filled[row] = c.text, byte(has)
		count, forms = count+int(has), forms|formOf(c)
	}
	return parsedCells{Texts: column.Texts{Values: d.values[:count], Filled: filled}, forms: forms, as: as}
}

func (r *Reader) readDelimited(w window, piece column.Piece, shape *Shape, builder *column.Builder) error {
	rows := newDelimitedRows(shape, builder)
	w.beforeMoving = rows.parse
	scanner := newRecords(shape.layout.dialect, w)
	scanner.line = piece.LinesBefore + 1
	err := r.eachRow(scanner, shape.layout, new(Account), rows.add)
	return cmp.Or(rows.parse(), err)
}
