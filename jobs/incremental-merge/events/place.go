package events

import (
	"bytes"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/dualrun/dualrun/shared/engine"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
)

// Database is the kind of source that an event is from.
type Database uint8

// The kinds, of which the zero value is an unknown one.
const (
	Postgres Database = iota + 1
	MySQL
	SQLServer
	Oracle
)

// Place is where an event lies in its source's history.
type Place struct {
	// Position sorts as the log does, whichever format told it. It is empty for an event that could not be placed.
	Position []byte
	Time     int64 // in milliseconds since 1970, or 0
	// Backfill marks a row that was read from the table rather than from the log.
	Backfill bool
	// Initial marks one of the snapshot with which a Debezium connector begins.
	Initial  bool
	Database Database

	// The first numbers of the position: PostgreSQL's LSN, or MySQL's file and offset.
	numbers     [2]uint64
	transaction uint64
	gtid        []byte
	server      uint64
}

// log names the fields of one database's position, most significant first. The first tells the database.
type log struct {
	database Database
	parts    []string
}

// A row's changes are logged in the order of their commits, since each holds the row's lock until
// then. So PostgreSQL's LSN of the change serves, and unlike `sequence` it is the same in every delivery.
var (
	debeziumLogs = []log{
		{Postgres, []string{"lsn"}},
		{MySQL, []string{"file", "pos", "row"}},
		{SQLServer, []string{"commit_lsn", "change_lsn", "event_serial_no"}},
		{Oracle, []string{"scn", "rs_id", "ssn"}},
	}
	datastreamLogs = []log{
		{Oracle, []string{"scn", "rs_id", "ssn"}},
		{MySQL, []string{"log_file", "log_position"}},
		{MySQL, []string{"binlog_file", "binlog_position"}},
		{Postgres, []string{"lsn"}},
	}
)

// appendNumber writes digits after their count, so that the text sorts as the number does.
func appendNumber(position []byte, number uint64) []byte {
	at := len(position)
	position = strconv.AppendUint(append(position, 0), number, 36)
	position[at] = 'a' + byte(len(position)-at)
	return position
}

func (e *Event) locate(source *fastjson.Value, logs []log) bool {
	var parts []string
	for _, log := range logs {
		if e.get(source, log.parts[0]) != nil {
			e.Database, parts = log.database, log.parts
			break
		}
	}
	position, count := e.Position, 0
	position = append(position, sqlgen.Logged...)
	for i, name := range parts {
		if name == "row" && e.order > 0 { // a compressed transaction has one offset, and counts each statement's rows anew
			position = appendNumber(position, e.order)
		}
		ok := e.eachNumber(name, e.get(source, name), func(number uint64) {
			if position = appendNumber(position, number); count < len(e.numbers) {
				e.numbers[count] = number
			}
			count++
		})
		if !ok && !e.Backfill && (i == 0 || i == 1 && e.Database == MySQL) {
			return false
		}
	}
	if e.Backfill {
		e.Position = appendNumber(append(e.Position, '0'), uint64(max(e.Time, 0)))
		return true
	}
	// A change of key removes one row and adds another at one position, and may so free a key and take it.
	last := byte('1')
	if e.Op == Delete || e.Op == Truncate {
		last = '0'
	}
	position = append(position, last)
	e.Position = position
	switch {
	case e.Database == MySQL:
		e.gtid = e.get(source, "gtid").GetStringBytes()
	case e.datastream:
		e.transaction = e.get(source, "tx_id").GetUint64()
	default:
		e.transaction = e.get(source, "txId").GetUint64()
	}
	return count > 0
}

// eachNumber reads one field of a position.
func (e *Event) eachNumber(name string, value *fastjson.Value, each func(uint64)) bool {
	if value == nil {
		return false
	} else if value.Type() == fastjson.TypeNumber {
		number, err := value.Uint64()
		each(number)
		return err == nil
	}
	text := value.GetStringBytes()
	if lsn, ok := engine.ParseLSN(string(text)); ok {
		each(lsn)
		return true
	}
	base, groups := 10, [][]byte{text[bytes.LastIndexByte(text, '.')+1:]} // a number, or the one that ends a file's name
	if name == "rs_id" || bytes.HasSuffix([]byte(name), []byte("lsn")) {
		base, groups = 16, bytes.FieldsFunc(bytes.TrimPrefix(bytes.TrimSpace(text), []byte("0x")), func(r rune) bool { return r == ':' || r == '.' })
		if len(groups) == 1 && len(groups[0]) == len("000000270000075800a5") {
			groups = [][]byte{groups[0][:8], groups[0][8:16], groups[0][16:]}
		}
		if e.Database == Postgres { // Datastream calls SQL Server's position lsn too
			e.Database = SQLServer
		}
	}
	for _, group := range groups {
		number, err := strconv.ParseUint(string(group), base, 64)
		if err != nil {
			return false
		}
		each(number)
	}
	return len(groups) > 0
}
