package textfile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// slot is where the values at one path go.
type slot struct {
	*column.Node
	style   spelling.Style
	slots   []*slot
	byName  map[string]*slot
	members members[slot]
	filled  bool // in the object that is being read
}

func newSlot(node *column.Node, shape *Shape) *slot {
	s := &slot{Node: node, style: shape.styles[strings.ToLower(node.Path)]}
	s.style.Mark = 0 // JSON has only the point
	if node.Form == column.Struct {
		s.byName = make(map[string]*slot, len(node.Children))
	}
	for _, child := range node.Children {
		if s.slots = append(s.slots, newSlot(child, shape)); s.byName != nil {
			s.byName[child.Name] = s.slots[len(s.slots)-1]
		}
	}
	return s
}

func (s *slot) find(name string) *slot {
	if exact := s.byName[name]; exact != nil {
		return exact
	} else if field := s.Child(name); field != nil {
		return s.byName[field.Name]
	}
	return nil
}

type jsonRows struct {
	*Reader
	*column.Builder
}

func (r *Reader) readJSON(w window, piece column.Piece, shape *Shape, builder *column.Builder) error {
	rows := &alikeRows{jsonRows: jsonRows{r, builder}, root: newSlot(builder.Root, shape)}
	w.beforeMoving = rows.parse
	_, err := r.eachObject(w, piece.LinesBefore+1, &rows.root.members.names, func(o *objects) error {
		_, err := rows.add(o)
		return err
	})
	return cmp.Or(rows.parse(), err)
}

func (j jsonRows) object(o *objects, parent *slot, rep byte) {
	members := &parent.members
	for name := members.next(o, &members.start); name != nil; name = members.next(o, name) {
		target := members.known(name)
		if target == nil {
			target = parent.find(o.text(name.written))
			members.remember(name, target)
		}
		switch {
		case target == nil:
			o.fail(wrongType(o.line, parent.Node))
		case target.filled:
			o.fail(fmt.Errorf("line %d: an object has the key %q twice, if case is ignored; remove one, or declare the object as JSON in DUALRUN_SCHEMA", o.line, target.Path))
		default:
			target.filled = true
			j.value(o, target, rep)
		}
	}
	for _, child := range parent.slots {
		if !child.filled {
			j.Null(child.Node, rep)
		}
		child.filled = false
	}
}

func (j jsonRows) value(o *objects, s *slot, rep byte) {
	if s.Form == column.Scalar {
		j.scalar(o, s, rep, o.value())
		return
	}
	switch kind := o.peek(); {
	case kind == '{' && s.Form == column.Struct:
		o.enter()
		j.object(o, s, rep)
	case kind == '[' && s.Form == column.List:
		j.list(o, s, rep)
	case o.value() == "null":
		j.Null(s.Node, rep)
	default:
		o.fail(wrongType(o.line, s.Node))
	}
}

func (j jsonRows) list(o *objects, s *slot, rep byte) {
	if o.enter(); !o.more(']') {
		j.Empty(s.Node, rep)
		return
	}
	for more := true; more; more, rep = o.more(']'), s.Rep {
		if j.value(o, s.slots[0], rep); j.Overflows() {
			o.fail(fmt.Errorf("line %d: %w", o.line, column.ErrLongRow))
		}
	}
}

func (j jsonRows) scalar(o *objects, s *slot, rep byte, written string) {
	if written == "" || written == "null" {
		j.Null(s.Node, rep)
		return
	}
	text, quoted := written, written[0] == '"'
	if quoted && !s.JSON {
		text = o.valueText(written)
	}
	value, ok := j.Leaf(s.Node).Parse(text, &s.Type, &s.style)
	switch {
	case j.text.Damaged(written):
		o.fail(j.encodingError(j.text, o.line))
	case !ok, !quoted && s.Type.Kind == schema.Bytes:
		o.fail(wrongType(o.line, s.Node))
	default:
		j.Value(s.Node, rep, value)
	}
}
