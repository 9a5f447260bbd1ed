package events

import (
	"bufio"
	"encoding/base64"
	"math"
	"slices"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/dualrun/dualrun/shared/files/avrofile"
	layout "github.com/dualrun/dualrun/shared/files/column"
)

// unread is what Datastream's envelope has besides the change.
var unread = []string{"uuid", "read_timestamp", "object", "stream_name", "schema_key", "sort_keys"}

func (r *Reader) readAvro(file *bufio.Reader, visit Visit) error {
	if r.avro == nil {
		r.avro = avrofile.NewReader(nil)
		r.avro.MaxBlockBytes = maxEventBytes
	}
	number := 1
	var visitErr error
	err := r.avro.EachRecord(file, func(d *avrofile.Decoder, envelope *avrofile.Type) error {
		if r.tree.envelope != envelope {
			r.tree = avroTree{envelope: envelope, fields: avroFields(envelope), records: map[*avrofile.Type]*object{}}
		}
		value := r.tree.read(d)
		if d.Err() != nil {
			return d.Err()
		}
		if r.tree.values > maxEventValues {
			visitErr = visit(number, new(Event), errManyValues)
		} else {
			visitErr = r.emit(document{Value: value}, r.tree.fields, number, visit)
		}
		number++
		return visitErr
	})
	if err != nil && visitErr == nil {
		return visit(number, new(Event), errCutShort)
	}
	return visitErr
}

// avroTree gives the records of one schema as the values that a JSON event has. They are as stored, and
// fields has their meaning: one that is out of its logical type's range then costs only its own event.
type avroTree struct {
	envelope *avrofile.Type
	fields   fields

	arena   fastjson.Arena
	records map[*avrofile.Type]*object
	event   int
	values  int // of that event
	scratch []byte
}

// object has a place for each member's value, since setting them by name takes the square of their number.
type object struct {
	value   *fastjson.Value
	members []*fastjson.Value
	usedIn  int // an event
}

func newObject(names []string) *object {
	text := []byte{'{'}
	for i, name := range names {
		text = append(appendName(text, i, name), '0')
	}
	o := &object{value: fastjson.MustParseBytes(append(text, '}'))}
	o.value.GetObject().Visit(func(_ []byte, member *fastjson.Value) { o.members = append(o.members, member) })
	return o
}

// read gives a document that is valid until the next one.
func (a *avroTree) read(d *avrofile.Decoder) *fastjson.Value {
	a.arena.Reset()
	a.event++
	a.values = 0
	return a.value(d, a.envelope)
}

func (a *avroTree) value(d *avrofile.Decoder, t *avrofile.Type) *fastjson.Value {
	a.values++
	if a.values > maxEventValues {
		d.Skip(t)
		return noValue
	}
	switch branch := d.Branch(t); {
	case branch < 0:
		return a.arena.NewNull()
	case t.Union:
		return a.value(d, t.Parts[branch])
	case t.Form == layout.Scalar:
		return a.scalar(d, t)
	case t.Form == layout.Struct:
		return a.record(d, t)
	case t.Form == layout.Map:
		return a.entries(d, t)
	}
	array := a.arena.NewArray()
	d.Elements(func() {
		if element := a.value(d, t.Parts[0]); a.values <= maxEventValues {
			array.SetArrayItem(len(array.GetArray()), element)
		}
	})
	return array
}

// record fills the last event's object again. Only a record in an array or a map needs more than one.
func (a *avroTree) record(d *avrofile.Decoder, t *avrofile.Type) *fastjson.Value {
	o := a.records[t]
	if o == nil || o.usedIn == a.event {
		names := make([]string, len(t.Parts))
		for i, field := range t.Parts {
			names[i] = field.Name
		}
		o = newObject(names)
		a.records[t] = o
	}
	o.usedIn = a.event
	d.Fields(t, func(i int, field *avrofile.Type) {
		if t == a.envelope && slices.Contains(unread, field.Name) {
			d.Skip(field)
		} else {
			*o.members[i] = *a.value(d, field)
		}
	})
	return o.value
}

func (a *avroTree) entries(d *avrofile.Decoder, t *avrofile.Type) *fastjson.Value {
	var names []string
	var values []*fastjson.Value
	d.Entries(t, func() {
		_, key := d.Scalar(t.Parts[0])
		names = append(names, string(key))
		values = append(values, a.value(d, t.Parts[1]))
	})
	if a.values > maxEventValues {
		return noValue
	}
	o := newObject(names)
	for i, value := range values {
		*o.members[i] = *value
	}
	return o.value
}

// scalar is exact: a float has the digits that give its bits back, and bytes are in base64.
func (a *avroTree) scalar(d *avrofile.Decoder, t *avrofile.Type) *fastjson.Value {
	number, data := d.Scalar(t)
	switch t.Node.Type {
	case "boolean":
		if number == 1 {
			return a.arena.NewTrue()
		}
		return a.arena.NewFalse()
	case "int", "long":
		return a.arena.NewNumberInt(int(number))
	case "float":
		return a.arena.NewNumberString(strconv.FormatFloat(math.Float64frombits(uint64(number)), 'g', -1, 32))
	case "double":
		return a.arena.NewNumberFloat64(math.Float64frombits(uint64(number)))
	case "bytes", "fixed":
		a.scratch = base64.StdEncoding.AppendEncode(a.scratch[:0], data)
		return a.arena.NewStringBytes(a.scratch)
	case "string", "enum":
		if slices.ContainsFunc(data, needsEscape) { // the arena would quote it as Go does, and not get it back
			a.scratch = appendString(a.scratch[:0], string(data))
			return fastjson.MustParseBytes(a.scratch)
		}
		return a.arena.NewStringBytes(data)
	}
	return a.arena.NewNull()
}
