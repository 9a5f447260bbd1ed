package textfile

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A value that is kept as JSON text may be nested this deep.
const maxTextDepth = 1000

// objects goes through the rows of JSON text: objects one after another, or in an array. It accepts
// what jsontext does, whose decoder spends several times as long on each token.
type objects struct {
	window
	at int
	// line is that of the current row, and reached that of at.
	line, reached int
	// err ends the reading: from then on, the text seems to have ended.
	err      error
	unquoted []byte
}

// eachObject calls row at each opening brace, and gives the line after the last.
func (r *Reader) eachObject(w window, line int, row func(*objects) error) (int, error) {
	o := &objects{window: w, reached: line}
	object := func() {
		o.data, o.at = o.data[o.at:], 0
		if kind := o.peek(); kind == '{' {
			o.line = o.reached
			o.fail(row(o))
		} else if line := o.reached; kind == '[' || o.value() != "" {
			o.fail(fmt.Errorf("line %d is not a JSON object; write each row as one", line))
		}
	}
	for kind := o.peek(); o.at < len(o.data); kind = o.peek() {
		if kind != '[' {
			object()
			continue
		}
		for more := o.begin(']'); more; more = o.next(']') {
			object()
		}
	}
	return o.reached, o.err
}

func (o *objects) fail(err error) {
	if err != nil {
		o.err, o.from, o.at = cmp.Or(o.err, err), nil, len(o.data)
	}
}

func (o *objects) invalid() {
	o.fail(fmt.Errorf("line %d is not valid JSON, which has no NaN, comments or trailing commas, or is cut short; correct it, or set DUALRUN_ENCODING if it is not UTF-8", o.reached))
}

// byteAt gives 0 beyond the end.
func (o *objects) byteAt(at int) byte {
	if at < len(o.data) {
		return o.data[at]
	}
	return o.byteBeyond(at)
}

func (o *objects) byteBeyond(at int) byte {
	for at >= len(o.data) && o.from != nil {
		if err := o.extend(); err != nil {
			o.data = o.data[:min(at, len(o.data))]
			o.fail(fmt.Errorf("line %d: %w", o.reached, err))
		}
	}
	if at < len(o.data) {
		return o.data[at]
	}
	return 0
}

// peek goes to the next token, and gives its first byte.
func (o *objects) peek() byte {
	if at, data := o.at, o.data; uint(at) < uint(len(data)) && data[at] > ' ' {
		return data[at]
	}
	return o.skipSpace()
}

func (o *objects) skipSpace() byte {
	for ; ; o.at++ {
		switch c := o.byteAt(o.at); c {
		case '\n':
			o.reached++
		case ' ', '\t', '\r':
		default:
			return c
		}
	}
}

// begin steps into an object or an array, and reports whether anything is in it.
func (o *objects) begin(end byte) bool {
	if o.at++; o.peek() == end {
		o.at++
		return false
	}
	return true
}

// next steps over what follows a member or an element, and reports whether there is another.
func (o *objects) next(end byte) bool {
	if o.at < len(o.data) && o.data[o.at] == ',' {
		o.at++
		return true
	}
	c := o.peek()
	if c == ',' || c == end {
		o.at++
	} else {
		o.invalid()
	}
	return c == ','
}

func (o *objects) colon() {
	if o.byteAt(o.at) == ':' || o.skipSpace() == ':' {
		o.at++
	} else {
		o.invalid()
	}
}

// value gives the next value as it is written, or nothing after a failure.
func (o *objects) value() string {
	kind := o.peek()
	start := o.at
	if o.skip(kind, 0); o.err != nil {
		return ""
	}
	return o.data[start:o.at]
}

func (o *objects) skip(kind byte, depth int) {
	switch kind {
	case '"':
		o.text()
	case 't':
		o.literal("true")
	case 'f':
		o.literal("false")
	case 'n':
		o.literal("null")
	case '{', '[':
		if depth == maxTextDepth {
			o.fail(fmt.Errorf("line %d is nested deeper than %d levels; flatten it", o.reached, maxTextDepth))
			return
		}
		end := kind + 2 // as ASCII has both pairs
		for more := o.begin(end); more; more = o.next(end) {
			if kind == '{' {
				o.text()
				o.colon()
			}
			o.skip(o.peek(), depth+1)
		}
	default:
		o.number()
	}
}

func (o *objects) literal(word string) {
	if end := o.at + len(word); o.byteAt(end-1) != 0 && o.data[o.at:end] == word {
		o.at = end
	} else {
		o.invalid()
	}
}

func (o *objects) number() {
	if o.byteAt(o.at) == '-' {
		o.at++
	}
	if o.byteAt(o.at) == '0' {
		o.at++
	} else {
		o.digits()
	}
	if o.byteAt(o.at) == '.' {
		o.at++
		o.digits()
	}
	if o.byteAt(o.at)|0x20 == 'e' {
		if o.at++; o.byteAt(o.at) == '+' || o.byteAt(o.at) == '-' {
			o.at++
		}
		o.digits()
	}
}

func (o *objects) digits() {
	at := o.at
	for o.byteAt(at)-'0' <= 9 {
		at++
	}
	if at == o.at || o.err != nil {
		o.invalid()
	} else {
		o.at = at
	}
}

// inText are the bytes of a string that need a check.
var inText = stops{first: eachByte * '"', second: eachByte * '\\', below: eachByte * ' ', beyondASCII: topBits}

// text gives the characters of the next value, which must be a string.
func (o *objects) text() string {
	var escaped, beyondASCII bool
	if o.peek() != '"' {
		o.invalid()
	}
	for at := o.at + 1; o.err == nil; {
		at = max(at, inText.from(o.data, at))
		switch c := o.byteAt(at); {
		case c < ' ':
			o.invalid()
		case c == '\\':
			escaped, at = true, at+2
		case c != '"':
			beyondASCII, at = true, at+1
		case escaped:
			return o.unquote(at + 1)
		case beyondASCII && !utf8.ValidString(o.data[o.at:at]):
			o.invalid()
		default:
			text := o.data[o.at+1 : at]
			o.at = at + 1
			return text
		}
	}
	return ""
}

func (o *objects) unquote(end int) string {
	var err error
	if o.unquoted, err = jsontext.AppendUnquote(o.unquoted[:0], o.data[o.at:end]); err != nil {
		o.invalid()
		return ""
	}
	o.at = end
	return string(o.unquoted)
}
