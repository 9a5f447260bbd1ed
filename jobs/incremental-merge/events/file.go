package events

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"github.com/valyala/fastjson"

	"github.com/dualrun/dualrun/shared/base/charset"
	"github.com/dualrun/dualrun/shared/files/avrofile"
	"github.com/dualrun/dualrun/shared/value/batch"
)

// Datastream's events have at most 100 MB.
const maxEventBytes = 128 << 20

// Visit receives each event with its line, or its number in a file without lines. With a problem, the
// event has as much as could be read. An error ends the file.
type Visit func(line int, event *Event, problem error) error

// Reader reads files, one after the other.
type Reader struct {
	event  Event
	parser parser
	buffer []byte
	text   *charset.Reader // of the current file, if it may have a byte order mark

	avro    *avrofile.Reader
	tree    avroTree // of the last such file
	written []byte   // the last row of a Table

	// Kafka Connect repeats the schema in front of every payload.
	lastHeading []byte
	lastFields  fields
}

var (
	errCutShort = errors.New("the file is cut short or damaged from here on")
	errTooLong  = errors.New("it is longer than 128 MiB, and the file cannot be read from here on")
	errNotJSON  = errors.New("it is not valid JSON in UTF-8, or is cut short")
)

// Read tells the file's format from its content.
func (r *Reader) Read(from io.Reader, visit Visit) error {
	content := bufio.NewReader(from)
	if start, _ := content.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return visit(1, new(Event), errCutShort)
		}
		content = bufio.NewReader(unzipped)
	}
	if start, _ := content.Peek(len(avrofile.Magic)); string(start) == avrofile.Magic {
		return r.readAvro(content, visit)
	}
	return r.readLines(content, visit)
}

// What opens something of several lines, and the line that ends it.
var closers = map[string]string{"{": "}", "[": "]", "/*": " */"}

// decoded spares a file without a byte order mark the decoder, which copies it twice, 4 kB at a time.
func (r *Reader) decoded(file *bufio.Reader) io.Reader {
	r.text = nil
	if start, _ := file.Peek(1); len(start) > 0 && start[0] < utf8.RuneSelf {
		return file
	}
	r.text = charset.NewReader(file, charset.UTF8)
	return r.text
}

func (r *Reader) readLines(file *bufio.Reader, visit Visit) error {
	if r.buffer == nil {
		r.buffer = make([]byte, 128<<10)
	}
	lines, number := bufio.NewScanner(r.decoded(file)), 0
	lines.Buffer(r.buffer, maxEventBytes)
	for lines.Scan() {
		number++
		first, text := number, bytes.TrimSpace(lines.Bytes())
		if closer, opens := closers[string(text[:min(len(text), 3)])]; opens {
			text = bytes.Clone(text)
			closed := false
			for ; !closed && len(text) < maxEventBytes && lines.Scan(); number++ {
				text, closed = append(append(text, '\n'), lines.Bytes()...), string(bytes.TrimRight(lines.Bytes(), " \t")) == closer
			}
			if closed && text[0] == '/' {
				continue
			}
		}
		if err := r.readLine(text, first, visit); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return visit(number+1, new(Event), errTooLong)
	} else if lines.Err() != nil {
		return visit(number+1, new(Event), errCutShort)
	}
	return nil
}

func (r *Reader) readLine(text []byte, line int, visit Visit) error {
	if len(text) > batch.LongBytes {
		batch.LongTurn.Lock()
		defer batch.LongTurn.Unlock()
		defer func() { r.parser.library = fastjson.Parser{} }() // which has a copy of the line
	}
	if bytes.HasPrefix(text, []byte("[")) {
		return r.readList(text, line, visit)
	}
	return r.readText(text, line, visit)
}

// readList parses an array's events one by one. All at once they would take ten times the file's size.
func (r *Reader) readList(text []byte, line int, visit Visit) error {
	list := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := list.ReadToken()
	for err == nil && list.PeekKind() != ']' {
		var element jsontext.Value
		if element, err = list.ReadValue(); err == nil {
			if err := r.readText(element, line, visit); err != nil {
				return err
			}
		}
	}
	if _, unclosed := list.ReadToken(); err != nil || unclosed != nil || list.InputOffset() != int64(len(text)) {
		return visit(line, new(Event), errNotJSON)
	}
	return nil
}

const payloadName = `,"payload":`

func (r *Reader) readText(text []byte, line int, visit Visit) error {
	if len(text) == 0 {
		return nil
	}
	if r.text.Recoded() && r.text.Damaged(string(text)) {
		return visit(line, new(Event), errNotJSON)
	}
	// The parser would let an unknown escape, or half of a surrogate pair, through as other text.
	if hasRareEscape(text) && !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return visit(line, new(Event), errNotJSON)
	}
	if r.lastHeading != nil && bytes.HasPrefix(text, r.lastHeading) && text[len(text)-1] == '}' {
		if payload, err := r.parser.parse(text[len(r.lastHeading) : len(text)-1]); err == nil {
			return r.emit(payload, r.lastFields, line, visit)
		}
	}
	parsed, err := r.parser.parse(text)
	if err != nil {
		return visit(line, new(Event), err)
	}
	if bytes.HasPrefix(text, []byte(`{"schema":{`)) && !isKey(parsed.Get("schema")) {
		if at := bytes.Index(text, []byte(payloadName)); at > 0 {
			r.lastHeading, r.lastFields = append(r.lastHeading[:0], text[:at+len(payloadName)]...), connectFields(parsed.Get("schema"))
		}
	}
	return r.emit(parsed, nil, line, visit)
}

var (
	recordParts = []string{"value", "key", "offset", "timestamp", "headers"}
	// Such a name has the record's offset, so that of a table called keys is none.
	sinksSideFile = regexp.MustCompile(`\d\.(keys|headers)\.\w+(\.gz)?$`)
	noValue       = fastjson.MustParse("null")
)

// unwrap gives the value of a Kafka record that a sink has written with some of its other parts.
func unwrap(document *fastjson.Value) (value *fastjson.Value, wrapped bool) {
	members := document.GetObject()
	if members == nil || members.Len() > len(recordParts) || members.Get("value") == nil && members.Get("key") == nil {
		return nil, false
	}
	wrapped = true
	members.Visit(func(name []byte, _ *fastjson.Value) { wrapped = wrapped && slices.Contains(recordParts, string(name)) })
	return cmp.Or(members.Get("value"), noValue), wrapped
}

// HoldsNoEvents reports a marker, a checksum, a file that is still being written, or one of a sink's keys or headers.
func HoldsNoEvents(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, ".") || base == "_SUCCESS" || path.Ext(base) == ".tmp" || sinksSideFile.MatchString(base)
}

func (r *Reader) emit(parsed document, declared fields, line int, visit Visit) error {
	if value, wrapped := unwrap(parsed.Value); wrapped && value.Type() == fastjson.TypeString { // the sink took it for text
		return r.readText(bytes.Clone(value.GetStringBytes()), line, visit)
	} else if wrapped {
		parsed.Value = value
	}
	if isChange, problem := r.event.read(parsed, declared); isChange || problem != nil {
		return visit(line, &r.event, problem)
	}
	return nil
}
