package files

import (
	"context"
	"math"
	"slices"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/files/dataset"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// origin is where one column's values come from.
type origin struct {
	name   string
	stored schema.Type
	node   *column.Node // nil for a column that only folders have
	// single marks a database's 32-bit float, whose text is the shortest that gives that float and not our double.
	single bool
	// respell is set for the column of an unload that a direct load would give otherwise.
	respell *respeller
	// inFolder says that the current file lacks the column, and that its folder has the one value.
	inFolder    bool
	folderLeaf  *column.Leaf
	folderValue int64
	cursor      column.Cursor
	// nested holds the JSON text of the current value.
	nested column.Leaf
}

// next gives the column's value in the next row, or no leaf for NULL.
func (o *origin) next() (leaf *column.Leaf, value int64, err error) {
	switch {
	case o.inFolder:
		return o.folderLeaf, o.folderValue, nil
	case o.cursor.TakeNull(o.node):
		return nil, 0, nil
	case o.node.Form == column.Scalar:
		if leaf, value = o.cursor.Take(o.node); o.single {
			value = int64(math.Float64bits(float64(float32(math.Float64frombits(uint64(value))))))
		}
		return leaf, value, nil
	}
	o.nested.Data, err = o.cursor.AppendJSON(o.nested.Data[:0], o.node)
	return &o.nested, o.nested.EndValue(0), err
}

func (p *snapshot) originOf(c schema.Column, root *column.Node) (*origin, error) {
	o := &origin{name: c.Name, stored: schema.Of(schema.String)}
	if at := slices.Index(p.stored.Fields, p.stored.Child(c.Name)); at >= 0 {
		if o.node = root.Children[at]; o.node.Form == column.Scalar {
			o.stored = o.node.Type
		}
	} else if at := p.partitions.Index(c.Name); at >= 0 {
		o.stored = p.partitions[at].Type
	} else {
		return nil, fault.Refuse("the files in %s have no column %q; unload it too, or exclude it in the plan", p.data.Bucket.URI(""), c.Name)
	}
	defined, _ := p.table.Columns.Find(c.Name)
	o.single = defined.Bits == 32 && c.Type.Kind == schema.Float64
	if o.node != nil && o.node.Form == column.Scalar {
		o.respell = newRespeller(defined, o.stored, c.Type)
	}
	if o.respell == nil && c.Type != o.stored && c.Type.Kind != schema.String && (c.Type.Kind != schema.Bytes || o.stored.Kind != schema.String) {
		return nil, fault.Refuse("column %q is %s in the files in %s, but %s in the source; correct their schema", c.Name, o.stored, p.data.Bucket.URI(""), c.Type)
	}
	return o, nil
}

// rows turns blocks into batches.
type rows struct {
	builder *batch.Builder
	// origins are those of the columns and then, unless all rows are selected, of the axis.
	origins   []*origin
	selection schema.Selection
	// passed marks the rows of a step that are not selected, and is empty if all rows are.
	passed []bool
	text   []byte
	copier column.Copier
}

// Read implements engine.Snapshot.
func (p *snapshot) Read(ctx context.Context, columns schema.Columns, which engine.Part, emit batch.Emit) error {
	part := which.(part)
	r := rows{builder: batch.NewBuilder(columns, emit), selection: part.selection}
	if axis := part.selection.Axis; !part.selection.All() {
		columns = append(slices.Clone(columns), schema.Column{Name: axis.Column, Type: schema.Of(axis.Kind)})
	}
	root, _ := column.Lay(p.stored)
	for _, c := range columns {
		o, err := p.originOf(c, root)
		if err != nil {
			return err
		}
		if o.respell != nil && len(r.origins) == len(r.builder.Vectors) {
			return fault.Refuse("an unload cannot be divided by %q, which has a rule in the plan; load the table without `split`", c.Name)
		}
		r.origins = append(r.origins, o)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	files := make([]*dataset.File, len(part.stretches))
	for i, s := range part.stretches {
		files[i] = &p.data.Files[s.file]
	}
	fetched, decoder := p.data.Prefetch(ctx, files), p.data.NewDecoder()
	for i, s := range part.stretches {
		var err error
		for _, o := range r.origins {
			at := p.partitions.Index(o.name)
			o.inFolder = at >= 0 && p.shapes[s.file].Table.Child(o.name) == nil
			if o.inFolder {
				o.folderLeaf, o.folderValue, err = p.data.PartitionValue(*files[i], p.partitions[at])
			}
			if err != nil {
				return err
			}
		}
		content, shape := fetched.Take(i), p.shapes[s.file]
		if s.end > 0 {
			shape = shape.Only(s.first, s.end)
		}
		err = decoder.Read(content, *files[i], shape, p.stored, r.add)
		if content.Close(); err != nil {
			return p.source.forget(err)
		}
	}
	return r.builder.Flush()
}

func (r *rows) add(block *column.Block) error {
	// So many rows of every column stay in the processor's cache.
	step := 512
	for _, o := range r.origins {
		if o.node == nil {
			continue
		} else if o.cursor.Start(block, o.node); o.node.Form != column.Scalar {
			step = 1 // its text can be far larger than the block
		}
	}
	for left := block.Rows; left > 0; left -= step {
		count := min(left, step)
		selected, size := count, 0
		for r.passed = r.passed[:0]; !r.selection.All() && len(r.passed) < count; {
			if r.passed = append(r.passed, !r.nextIsSelected()); r.passed[len(r.passed)-1] {
				selected--
			}
		}
		for i := range r.builder.Vectors {
			added, err := r.appendColumn(&r.builder.Vectors[i], r.origins[i], count)
			if size += added; err != nil {
				return fault.Refuse("%w", err)
			}
		}
		if err := r.builder.EndRows(selected, size); err != nil {
			return err
		}
	}
	return nil
}

// appendColumn takes a column's next values, and gives about the size of those that it added.
func (r *rows) appendColumn(into *batch.Vector, o *origin, count int) (size int, err error) {
	if len(r.passed) == 0 && !o.inFolder && o.node.Form == column.Scalar && !o.single && o.respell == nil {
		leaf := o.cursor.TakeRows(o.node, count)
		return r.copier.Append(into, &leaf, o.node.Def, &o.stored), nil
	}
	for row := range count {
		leaf, value, err := o.next()
		switch {
		case err != nil, len(r.passed) > 0 && r.passed[row]:
		case o.respell != nil:
			err = o.respell.append(into, leaf, value, o.stored)
			size += len(o.respell.text)
		default:
			size += leaf.AppendTo(into, value, &o.stored, &r.text)
		}
		if err != nil {
			return 0, err
		}
	}
	return size, nil
}

func (r *rows) nextIsSelected() bool {
	leaf, value, _ := r.origins[len(r.origins)-1].next() // only JSON text can fail
	if leaf == nil {
		return r.selection.Null
	}
	return r.selection.Holds(r.selection.Axis.Kind.Ordinal(value))
}
