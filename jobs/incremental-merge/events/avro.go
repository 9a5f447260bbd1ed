package events

import (
	"encoding/base64"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/valyala/fastjson"
)

// avroLayout is how the records of one schema are read. Each is decoded into a struct that is made for
// the schema, which takes a third of the time that maps do, and then read as its JSON would be.
type avroLayout struct {
	text   string
	schema *avro.Schema
	fields fields
	record reflect.Value
	// members has, for each struct, what stands in front of each of its values.
	members map[reflect.Type][]string
}

// unread is what Datastream's envelope has besides the change.
var unread = []string{"uuid", "read_timestamp", "object", "stream_name", "schema_key", "sort_keys"}

// newAvroLayout has values read as they are stored, and leaves their meaning to fields: one that is out of
// its logical type's range then costs its own event, and not the rest of the file.
func newAvroLayout(text string) (*avroLayout, error) {
	envelope, err := fastjson.Parse(text)
	if err != nil {
		return nil, err
	}
	l := &avroLayout{text: text, fields: avroFields(envelope), members: map[reflect.Type][]string{}}
	if l.schema, err = avro.Parse(strings.ReplaceAll(text, `"logicalType"`, `"meaning"`)); err != nil {
		return nil, err
	}
	root := l.schema.Root()
	expanded := *root.ExpandReferences()
	expanded.Fields = slices.DeleteFunc(slices.Clone(expanded.Fields), func(f avro.SchemaField) bool { return slices.Contains(unread, f.Name) })
	l.record = reflect.New(l.typeOf(expanded))
	return l, nil
}

var primitives = map[string]reflect.Type{
	"boolean": reflect.TypeFor[bool](), "int": reflect.TypeFor[int32](), "long": reflect.TypeFor[int64](), "float": reflect.TypeFor[float32](),
	"double": reflect.TypeFor[float64](), "string": reflect.TypeFor[string](), "bytes": reflect.TypeFor[[]byte](),
}

// typeOf leaves to the library what is rare, such as a union of several types or a record that holds itself.
func (l *avroLayout) typeOf(node avro.SchemaNode) reflect.Type {
	switch null := slices.IndexFunc(node.Branches, func(branch avro.SchemaNode) bool { return branch.Type == "null" }); {
	case primitives[node.Type] != nil:
		return primitives[node.Type]
	case node.Type == "array":
		return reflect.SliceOf(l.typeOf(*node.Items))
	case node.Type == "record":
		var members []reflect.StructField
		var names []string
		for i, f := range node.Fields {
			members = append(members, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: l.typeOf(f.Type), Tag: reflect.StructTag("avro:" + strconv.Quote(f.Name))})
			names = append(names, string(appendName(nil, i, f.Name)))
		}
		record := reflect.StructOf(members)
		l.members[record] = names
		return record
	case len(node.Branches) == 2 && null >= 0:
		if value := l.typeOf(node.Branches[1-null]); value.Kind() != reflect.Interface {
			return reflect.PointerTo(value)
		}
	}
	return reflect.TypeFor[any]()
}

// appendJSON is exact: a float has the digits that give its bits back, and bytes are in base64.
func (l *avroLayout) appendJSON(text []byte, value reflect.Value) []byte {
	switch value.Kind() {
	case reflect.Pointer:
		return l.appendJSON(text, value.Elem())
	case reflect.Interface:
		if text = l.appendJSON(text, value.Elem()); value.CanSet() {
			value.SetZero() // or the library would add the next record's entries to a map of this one's
		}
		return text
	case reflect.Bool:
		return strconv.AppendBool(text, value.Bool())
	case reflect.Int32, reflect.Int64:
		return strconv.AppendInt(text, value.Int(), 10)
	case reflect.Float32, reflect.Float64:
		return strconv.AppendFloat(text, value.Float(), 'g', -1, value.Type().Bits())
	case reflect.String:
		return appendString(text, value.String())
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return append(base64.StdEncoding.AppendEncode(append(text, '"'), value.Bytes()), '"')
		}
		text = append(text, '[')
		for i := range value.Len() {
			if i > 0 {
				text = append(text, ',')
			}
			text = l.appendJSON(text, value.Index(i))
		}
		return append(text, ']')
	case reflect.Struct:
		text = append(text, '{')
		for i, name := range l.members[value.Type()] {
			text = l.appendJSON(append(text, name...), value.Field(i))
		}
		return append(text, '}')
	case reflect.Map:
		text = append(text, '{')
		for i, name := range value.MapKeys() {
			text = l.appendJSON(appendName(text, i, name.String()), value.MapIndex(name))
		}
		return append(text, '}')
	}
	return append(text, "null"...)
}

// schemaFor spares a stream's many small files from each making a layout.
func (r *Reader) schemaFor(file *ocf.Reader) (*avro.Schema, error) {
	if text := file.Metadata()["avro.schema"]; r.avro == nil || r.avro.text != string(text) {
		layout, err := newAvroLayout(string(text))
		if err != nil {
			return nil, err
		}
		r.avro = layout
	}
	return r.avro.schema, nil
}

func (r *Reader) readAvro(from io.Reader, visit Visit) error {
	file, err := ocf.NewReader(from, ocf.WithMaxBlockBytes(maxEventBytes), ocf.WithMaxDecompressedBlockBytes(maxEventBytes), ocf.WithDecodeOpts(avro.SkipUnknown()), ocf.WithReaderSchemaFunc(r.schemaFor))
	if err != nil {
		return visit(1, new(Event), errCutShort)
	}
	defer file.Close()
	r.avro.record.Elem().SetZero()
	for number := 1; ; number++ {
		if err := file.Decode(r.avro.record.Interface()); err == io.EOF { //nolint:errorlint // a wrapped one is a file that was cut short
			return nil
		} else if err != nil {
			return visit(number, new(Event), errCutShort)
		}
		r.written = r.avro.appendJSON(r.written[:0], r.avro.record)
		if err := r.readWritten(r.avro.fields, number, visit); err != nil {
			return err
		}
	}
}
