// Package events reads the change events of Datastream and Debezium, and turns them into rows.
// No error of it quotes a value.
package events

import (
	"bytes"
	"errors"

	"github.com/valyala/fastjson"

	"github.com/dualrun/dualrun/shared/value/schema"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// Op is what an event does.
type Op uint8

// An Insert differs from an Update only in that no earlier row can give it an unchanged value.
const (
	Insert Op = iota
	Update
	Delete
	Truncate
)

// Event is one change. It is valid during the call that it is passed to.
type Event struct {
	Op            Op
	Schema, Table []byte // empty where the event does not tell
	// Catalog is the database that holds the schema, and empty for MySQL, whose databases are its schemas.
	Catalog []byte
	Place

	row, before *fastjson.Object
	pattern     *pattern // or nil
	fields      fields
	datastream  bool
	// order is its number within its transaction, or zero, and rowNumber that within MySQL's event.
	order, rowNumber uint64
	// rowAddress is Oracle's for the row, within the transaction.
	rowAddress string
}

var (
	errNoEvent    = errors.New("it is neither a Datastream event nor a Debezium one with its envelope")
	errNoPosition = errors.New("it has no log position of PostgreSQL, MySQL, SQL Server or Oracle to order it by")
	errNoRow      = errors.New("it has no row, and so no key; give the source's table a replica identity")
	errUnknownOp  = errors.New("its kind of change is unknown")
)

// read fills the event from a document. It is no change if it is a tombstone, a key, a heartbeat or the like.
func (e *Event) read(parsed document, declared fields) (isChange bool, err error) {
	*e = Event{Place: Place{Position: e.Position[:0]}, fields: declared, pattern: parsed.pattern}
	envelope := parsed.Value
	if envelope.Type() == fastjson.TypeNull {
		return false, nil
	}
	members := envelope.GetObject()
	if members == nil {
		return false, errNoEvent
	}
	if op, source := e.get(envelope, "op"), e.get(envelope, "source"); op != nil && source != nil {
		return e.readDebezium(envelope, op, source)
	}
	switch {
	case e.get(envelope, "source_metadata") != nil:
		return true, e.readDatastream(envelope)
	case members.Get("schema") != nil && members.Get("payload") != nil:
		if isKey(envelope.Get("schema")) {
			return false, nil
		}
		return e.read(document{Value: members.Get("payload")}, connectFields(envelope.Get("schema")))
	case members.Get("ddl") != nil, members.Get("ts_ms") != nil && members.Len() == 1,
		members.Get("status") != nil && members.Get("data_collections") != nil,
		string(envelope.GetStringBytes("type")) == "record" && members.Get("fields") != nil: // Datastream's schema file
		return false, nil
	}
	return false, errNoEvent
}

func isKey(connectSchema *fastjson.Value) bool {
	return bytes.HasSuffix(connectSchema.GetStringBytes("name"), []byte(".Key"))
}

func (e *Event) get(object *fastjson.Value, name string) *fastjson.Value {
	return e.pattern.get(object, name)
}

func (e *Event) name(source *fastjson.Value, database string) {
	e.Catalog, e.Schema, e.Table = e.get(source, database).GetStringBytes(), e.get(source, "schema").GetStringBytes(), e.get(source, "table").GetStringBytes()
	if len(e.Schema) == 0 {
		e.Catalog, e.Schema = nil, e.Catalog
	}
}

func (e *Event) readDebezium(envelope, op, source *fastjson.Value) (bool, error) {
	e.name(source, "db")
	e.row = e.get(envelope, "after").GetObject()
	switch string(op.GetStringBytes()) {
	case "c":
	case "r":
		e.Backfill = true
	case "u":
		e.Op, e.before = Update, e.get(envelope, "before").GetObject()
	case "d":
		e.Op, e.row = Delete, e.get(envelope, "before").GetObject()
	case "t":
		e.Op = Truncate
	case "m":
		return false, nil
	default:
		return true, errUnknownOp
	}
	if e.Op == Insert {
		snapshot := string(e.get(source, "snapshot").GetStringBytes())
		e.Backfill = e.Backfill || e.get(source, "snapshot").GetBool() || snapshot == "true" || snapshot == "last" // as old versions have it
		e.Initial = e.Backfill && snapshot != "incremental"
	}
	if e.Time = e.get(source, "ts_ms").GetInt64(); e.Time == 0 && e.Backfill {
		e.Time = e.get(envelope, "ts_ms").GetInt64()
	}
	e.order = e.get(envelope, "transaction").GetUint64("total_order")
	problem := e.finish(source, debeziumLogs)
	if e.Database == MySQL { // the parser is slow to find that a name is absent
		e.server, e.rowNumber = e.get(source, "server_id").GetUint64(), e.get(source, "row").GetUint64()
	}
	return true, problem
}

func (e *Event) readDatastream(envelope *fastjson.Value) error {
	source := e.get(envelope, "source_metadata")
	e.name(source, "database")
	e.row, e.datastream = e.get(envelope, "payload").GetObject(), true
	method := e.get(envelope, "read_method").GetStringBytes()
	e.Backfill = bytes.Contains(method, []byte("backfill")) || bytes.Contains(method, []byte("dump"))
	switch string(e.get(source, "change_type").GetStringBytes()) {
	case "", "INSERT", "UPDATE", "UPDATE-INSERT":
		if e.Op = Update; e.get(source, "is_deleted").GetBool() {
			e.Op = Delete
		}
	case "DELETE", "UPDATE-DELETE":
		e.Op = Delete
	default:
		return errUnknownOp
	}
	e.Time = e.get(envelope, "source_timestamp").GetInt64()
	if micros, ok := (spelling.Style{}).Time(string(e.get(envelope, "source_timestamp").GetStringBytes()), schema.Timestamp); ok {
		e.Time = micros / 1000
	}
	if row := e.get(source, "row_id").GetStringBytes(); len(row) > 0 && !e.Backfill {
		e.rowAddress = string(e.get(source, "tx_id").GetStringBytes()) + " " + string(row)
	}
	return e.finish(source, datastreamLogs)
}

func (e *Event) finish(source *fastjson.Value, logs []log) error {
	if !e.locate(source, logs) {
		return errNoPosition
	} else if e.row == nil && e.Op != Truncate {
		return errNoRow
	}
	return nil
}
