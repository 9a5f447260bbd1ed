package events

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/plan/convert"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Rows turns events into rows as the source itself would give them, for the plan's rules to apply to.
// It is not safe for concurrent use.
type Rows struct {
	// Unchanged is the sqlgen.UnchangedMark of each column that the last row had no value for.
	Unchanged []byte
	// Partial marks the columns for which that was ever so.
	Partial []bool
	// Outgrown has, by their names in the events, the columns that the table lacks or has too narrow,
	// where the events' schema gives their types.
	Outgrown map[string]schema.Type
	// Losses are the values that may have been changed before they became events.
	Losses map[Loss]bool

	columns []column
	byName  map[string]int // -1 for a column that the plan excludes
	// Events mostly have their columns in one order, which spares looking them up.
	lastNames []string
	lastAt    []int
	values    []*fastjson.Value
	names     []string
	// gathered is the row of a pattern whose values those are. It keeps them from event to event.
	gathered *fastjson.Object
	keys     rowKeys
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// NewRows starts on a layout. The optional columns, by their names in the target, are younger than
// some of the events, and NULL in those.
func NewRows(layout *convert.Layout, optional []string) *Rows {
	count := len(layout.Columns)
	r := &Rows{Partial: make([]bool, count), Outgrown: map[string]schema.Type{}, Losses: map[Loss]bool{}, byName: map[string]int{}, values: make([]*fastjson.Value, count), names: make([]string, count)}
	known := map[string]int{}
	for name := range layout.Entry.Columns {
		known[name] = -1
	}
	for i, c := range layout.Columns {
		known[c.Source.Name] = i
		r.columns = append(r.columns, newColumn(c, layout.Entry, slices.Contains(optional, c.Target.Name)))
	}
	for name, at := range known {
		for _, alias := range aliases(name) {
			if _, taken := known[alias]; !taken {
				r.byName[alias] = at
			}
		}
		r.byName[name] = at
	}
	return r
}

// aliases are a column's names in Datastream and in Avro, which takes no digit first.
func aliases(name string) []string {
	plain := notAlphanumeric.ReplaceAllString(name, "_")
	if plain != "" && plain[0]-'0' <= 9 {
		return []string{plain, "_" + plain}
	}
	return []string{plain}
}

// find gives a column's value under any of its names, or nil.
func (r *Rows) find(row *fastjson.Object, column int) *fastjson.Value {
	name := r.columns[column].Source.Name
	if value := row.Get(name); value != nil {
		return value
	}
	for _, alias := range aliases(name) {
		if value := row.Get(alias); value != nil && r.byName[alias] == column {
			return value
		}
	}
	return nil
}

// gather finds each column's value in a row.
func (r *Rows) gather(row *fastjson.Object, e *Event, keyOnly bool) (err error) {
	if row == r.gathered {
		return nil
	}
	r.gathered = nil
	clear(r.values)
	seen := 0
	row.Visit(func(name []byte, value *fastjson.Value) {
		if seen == len(r.lastNames) || r.lastNames[seen] != string(name) {
			at, known := r.byName[string(name)]
			if !known {
				if !keyOnly {
					err = r.unknown(string(name), e)
				}
				return
			}
			r.lastNames, r.lastAt = append(r.lastNames[:seen], string(name)), append(r.lastAt[:seen], at)
		}
		if at := r.lastAt[seen]; at >= 0 {
			r.values[at], r.names[at] = value, r.lastNames[seen]
		}
		seen++
	})
	if e.pattern != nil && seen == row.Len() {
		r.gathered = row
	}
	return err
}

func (r *Rows) unknown(name string, e *Event) error {
	if t := e.fields[name].columnType(); t != (schema.Type{}) {
		r.Outgrown[name] = t
	}
	return fmt.Errorf("it has the column %q, which the table does not; with `load: none` and no source, declare it with %s", name, plan.ColumnLine(name, "type: STRING"))
}

// MovesKey reports an update that tells of another key before it, whose row then has to go.
func (r *Rows) MovesKey(e *Event) bool {
	if e.before == nil {
		return false
	}
	moves := false
	for i := range r.columns {
		if c := &r.columns[i]; c.isKey {
			before, after := r.find(e.before, i), r.find(e.row, i)
			if before == nil || after == nil || before.Type() == fastjson.TypeNull {
				return false
			}
			c.scratch = before.MarshalTo(c.scratch[:0])
			length := len(c.scratch)
			c.scratch = after.MarshalTo(c.scratch)
			moves = moves || !bytes.Equal(c.scratch[:length], c.scratch[length:])
		}
	}
	return moves
}

// Former gives the delete of the row that a change of key leaves.
func (e *Event) Former() *Event {
	former := *e
	former.Op, former.row, former.before = Delete, e.before, nil
	former.Position = append(bytes.Clone(e.Position[:len(e.Position)-1]), '0')
	return &former
}

// Append adds an event's row to the first vectors, one for each column, or nothing if it does not fit.
// A delete gives only its key. It returns about the row's size.
func (r *Rows) Append(e *Event, into []batch.Vector) (size int, err error) {
	if err := r.gather(e.row, e, e.Op == Delete); err != nil {
		return 0, err
	}
	if e.rowAddress != "" {
		if err := r.recoverKey(e); err != nil {
			return 0, err
		}
	}
	r.Unchanged = r.Unchanged[:0]
	for i := range r.columns {
		c, value := &r.columns[i], r.values[i]
		c.null = true
		switch {
		case e.Op == Delete && !c.isKey, value == nil && c.optional:
		case value == nil:
			return 0, fmt.Errorf("it lacks the column %q; if the source has dropped that, or the stream leaves it out, give it an `exclude` in the plan", c.Source.Name)
		case value.Type() == fastjson.TypeNull:
		case !e.datastream && isUnchanged(value):
			if e.Op == Insert {
				return 0, ErrOrphan
			}
			r.Unchanged, r.Partial[i] = append(r.Unchanged, sqlgen.UnchangedMark(i)...), true
		default:
			var declared *field
			if e.fields != nil { // even a nil map costs a call
				declared = e.fields[r.names[i]]
			}
			if declared != nil && declared.kind == schema.Decimal {
				r.noteWider(c, declared.columnType())
			}
			if err := c.read(value, e, declared); err != nil {
				return 0, fmt.Errorf("column %q %w", c.Source.Name, err)
			}
		}
		if (e.datastream || e.Database == MySQL) && e.Op != Delete {
			if condition := c.loss(r.names[i], e); condition != "" {
				r.Losses[Loss{c.Source.Name, condition}] = true
			}
		}
		if c.null && c.isKey {
			return 0, fmt.Errorf("its key column %q has no value; the plan's `key` must be what the stream identifies rows by", c.Source.Name)
		}
	}
	for i := range r.columns {
		size += r.columns[i].appendTo(&into[i])
	}
	return size, nil
}

func (r *Rows) noteWider(c *column, t schema.Type) {
	if t.Kind == schema.Decimal && c.Source.Type.Kind == schema.Decimal && c.Source.Native == "" && t != c.Source.Type && t.Holds(c.Source.Type) {
		r.Outgrown[c.Source.Name] = t
	}
}

// ErrOrphan is the problem of an event that keeps a value which the table has never had.
var ErrOrphan = errors.New("it keeps a large value of a row that has not arrived, or whose key it changes; wait for the earlier event, connect the source, or set REPLICA IDENTITY FULL")
