package avrofile

import (
	"bufio"
	"errors"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/plan"
)

// Open reads the header of a file that is a table. Files that follow each other with the same schema give the same Table.
func (r *Reader) Open(file *bufio.Reader) (*Header, error) {
	h, err := r.readHeader(file)
	if err != nil || h.Table != nil {
		return h, err
	}
	h.stored, err = h.root.column(r.declared, h.calendar, 0)
	if err != nil {
		return nil, err
	}
	if h.root.Form != column.Struct || h.root.branches != nil {
		return nil, errors.New("its rows are not records; write them as records")
	}
	h.Table = column.Declare(h.stored, r.declared)
	return h, nil
}

// Read emits the rows of a piece, at whose start the file is, as those of a Settled table that has its columns.
func (r *Reader) Read(file *bufio.Reader, piece column.Piece, h *Header, table *column.Field, emit column.Emit) (err error) {
	if r.builtFor != h.schema || r.castTo != table {
		r.castTo = nil
		if r.cast, err = column.NewCast(h.stored, table); err != nil {
			return err
		}
		r.builtFor, r.castTo, r.builder = h.schema, table, column.NewBuilder(h.stored.Settled())
	}
	r.builder.Start(func(block *column.Block) error { return r.cast.Apply(block, emit) })
	if piece.Offset == 0 {
		if _, err := file.Discard(int(h.length)); err != nil {
			return errDamaged
		}
	}
	into := &rows{Builder: r.builder, calendar: h.calendar}
	err = r.readBlocks(file, h, &into.Decoder, func() error {
		into.value(h.root, into.Root, 0)
		if into.err != nil {
			return into.err
		}
		return into.EndRows(1)
	})
	if err != nil {
		return err
	}
	return r.builder.Flush()
}

// rows puts values straight into columns.
type rows struct {
	Decoder
	*column.Builder
	calendar column.Calendar
}

func (r *rows) value(t *Type, node *column.Node, rep byte) {
	switch branch := r.Branch(t); {
	case branch < 0, t.Form == column.Scalar && t.storage == asNothing:
		r.Null(node, rep)
	case t.Form == column.Scalar:
		r.scalar(t, node, rep)
	case t.Form == column.Struct:
		for i, part := range t.Parts {
			if t.Union && i != branch {
				r.Null(node.Children[i], rep)
			} else {
				r.value(part, node.Children[i], rep)
			}
		}
	default:
		r.repeated(t, node, rep)
	}
}

func (r *rows) repeated(t *Type, node *column.Node, rep byte) {
	element := func() {
		for i, part := range t.Parts {
			r.value(part, node.Children[i], rep)
		}
		if r.Overflows() {
			r.fail(column.ErrLongRow)
		}
		rep = node.Rep
	}
	var found bool
	if t.Form == column.Map {
		found = r.Entries(t, element)
	} else {
		found = r.Elements(element)
	}
	if !found {
		r.Empty(node, rep)
	}
}

func (r *rows) scalar(t *Type, node *column.Node, rep byte) {
	value, data := r.Scalar(t)
	if r.err != nil {
		return
	}
	leaf := r.Leaf(node)
	if t.storage >= asBytes {
		value = leaf.Grow(append(leaf.Data, data...))
	}
	exact := true
	if t.conversion != nil {
		value, exact = t.conversion(leaf, value)
	}
	if !exact {
		r.fail(node.Inexact(Times[t.Node.LogicalType].Unit == plan.Nanos, r.calendar))
		return
	}
	r.Value(node, rep, value)
}
