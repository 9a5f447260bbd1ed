package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/files/scan"
)

// objects goes through the rows of JSON text: objects one after another, or in an array.
type objects struct {
	decoder *jsontext.Decoder
	from    io.Reader
	// line is that of the current row, and lineEnds are the offsets of those that were read since.
	line           int
	lineEnds       []int64
	read, rowStart int64
	// err ends the reading: from then on, every object and array seems to have ended.
	err      error
	unquoted []byte
	scanner  scan.JSON
	// tokens, if there are any, are those of a flat row, and stand in for the decoder.
	tokens []token
	taken  int
	// namesAsBefore is set for a flat row with the same names as the one before it, in the same order.
	namesAsBefore bool
	// names are those of the rows' own members.
	names *names
}

// eachObject calls row at each opening brace, and gives the line after the last.
func (r *Reader) eachObject(w window, line int, names *names, row func(*objects) error) (int, error) {
	o := &objects{decoder: &r.json, line: line, names: names}
	o.from = o.eachFlatRow(w, row)
	o.decoder.Reset(o, jsontext.AllowDuplicateNames(true))
	for o.err == nil {
		token, err := o.decoder.ReadToken()
		o.moveTo(o.decoder.InputOffset())
		switch kind := token.Kind(); {
		case err == io.EOF: //nolint:errorlint // a wrapped one is a file that was cut short
			return o.line + len(o.lineEnds), nil
		case err != nil:
			o.check(err)
		case kind == '{':
			o.fail(row(o))
		case kind != ']' && (kind != '[' || o.decoder.StackDepth() > 1):
			o.fail(fmt.Errorf("line %d is not a JSON object; write each row as one", o.line))
		}
	}
	return o.line, o.err
}

// Read notes the lines on their way to the decoder.
func (o *objects) Read(into []byte) (int, error) {
	if o.read-o.rowStart > column.MaxRowBytes {
		return 0, errLongRow
	}
	length, err := o.from.Read(into)
	for line := range bytes.Lines(into[:length]) {
		if o.read += int64(len(line)); line[len(line)-1] == '\n' {
			o.lineEnds = append(o.lineEnds, o.read-1)
		}
	}
	return length, err
}

func (o *objects) moveTo(offset int64) {
	for o.rowStart = offset; len(o.lineEnds) > 0 && o.lineEnds[0] < offset; o.lineEnds = o.lineEnds[1:] {
		o.line++
	}
}

func (o *objects) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// check takes the decoder's error, whose own text would quote a value.
func (o *objects) check(err error) {
	if err == nil || o.err != nil {
		return
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		o.moveTo(syntax.ByteOffset)
		o.fail(fmt.Errorf("line %d is not valid JSON, which has no NaN, comments or trailing commas, or is cut short or nested over 10,000 deep; correct it, or set DUALRUN_ENCODING if it is not UTF-8", o.line))
	} else if errors.Is(err, errLongRow) {
		o.fail(fmt.Errorf("line %d: %w", o.line, errLongRow))
	}
	o.fail(err)
}

// peek gives the kind of the next value, or 0 if there is none.
func (o *objects) peek() byte {
	if o.tokens == nil {
		return byte(o.decoder.PeekKind())
	}
	return o.tokens[o.taken].kind()
}

// enter steps into an object or an array.
func (o *objects) enter() {
	_, err := o.decoder.ReadToken()
	o.check(err)
}

// more reports whether a member or an element follows, and otherwise steps over the end.
func (o *objects) more(end byte) bool {
	if o.err != nil {
		return false
	} else if o.peek() != end {
		return true
	}
	o.enter()
	return false
}

// value gives the next value as it is written, or nothing after a failure. It is valid until the next step.
func (o *objects) value() string {
	if o.tokens == nil {
		return o.decodeValue()
	}
	o.taken++
	return o.tokens[o.taken-1].value
}

func (o *objects) decodeValue() string {
	written, err := o.decoder.ReadValue()
	if err != nil {
		o.check(err)
	}
	return unsafecast.String(written)
}

// valueText is text for a member's value, of which a flat row has told already whether it has escapes.
func (o *objects) valueText(written string) string {
	if o.tokens != nil && !o.scanner.Escaped {
		return written[1 : len(written)-1]
	}
	return o.text(written)
}

// text gives the characters of a string that value gave, valid as long as that is.
func (o *objects) text(written string) string {
	if written == "" {
		return ""
	} else if !strings.Contains(written, `\`) {
		return written[1 : len(written)-1]
	}
	o.unquoted, _ = jsontext.AppendUnquote(o.unquoted[:0], written) // the decoder has checked it
	return unsafecast.String(o.unquoted)
}
