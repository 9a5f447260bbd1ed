package textfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/files/scan"
)

// dialect is how records are written. encoding/csv would not do: it forgets which fields were
// quoted, changes the line breaks inside them, and takes twice as long in BenchmarkRecords.
type dialect struct {
	separator string
	quote     byte // 0 for none
	escapes   escapes
	// end is lf or crlf if nothing else ends a record.
	end string
	// spaced says that a space follows each separator.
	spaced bool
	// otherNull counts only where it has an escape.
	null, otherNull string
}

// unquoted takes quotes and backslashes for text.
func (d dialect) unquoted() dialect {
	d.quote, d.escapes = 0, escapes{}
	return d
}

type cell struct {
	text         string
	quoted, null bool
	// escaped says that it had an escape, and odd that this was one that no writer makes.
	escaped, odd bool
}

type record struct {
	line  int
	text  string // as it is written
	end   string
	cells []cell
}

func (r record) filled() (count int) {
	for _, c := range r.cells {
		if strings.TrimSpace(c.text) != "" {
			count++
		}
	}
	return count
}

// blank reports a line with nothing on it.
func (r record) blank() bool { return len(r.cells) == 1 && !r.cells[0].quoted && r.filled() == 0 }

// clone gives a record that outlives the next one, and its window.
func (r record) clone() record {
	cells := slices.Clone(r.cells)
	for i := range cells {
		cells[i].text = strings.Clone(cells[i].text)
	}
	return record{r.line, strings.Clone(r.text), strings.Clone(r.end), cells}
}

// empty reports a record whose cells hold nothing, not even a space.
func (r record) empty() bool { return all(r.cells, func(c cell) bool { return c.text == "" }) }

// records splits text into records.
type records struct {
	dialect
	window
	line int
	// unended says that the last record had no line end.
	unended bool
	// triesPlain says that the dialect allows for takePlain.
	triesPlain bool

	stops   scan.Stops
	decoded []byte
	cells   []cell
}

func newRecords(d dialect, w window) *records {
	r := &records{dialect: d, window: w, line: 1}
	r.stops = scan.StopAt(d.separator[0], 0, '\r'+1)
	r.triesPlain = d.allowsPlain()
	if d.escapes.bare {
		r.stops = scan.StopAt(d.separator[0], '\\', '\r'+1)
	}
	return r
}

var (
	errShort     = errors.New("the record goes on")
	errManyCells = fmt.Errorf("%w, or check DUALRUN_SEPARATOR", column.ErrWide)

	errAfterQuote   = errors.New(`text follows a closing quote; set DUALRUN_QUOTE=none if quotes are plain text, DUALRUN_WRITER to spark or mysql if they are written \", or DUALRUN_SEPARATOR`)
	errOpenQuote    = errors.New("a quote is never closed; the file is cut short, or needs DUALRUN_QUOTE=none or DUALRUN_WRITER")
	errDoubledQuote = errors.New(`a quote is doubled, where its writer's default is \"; set DUALRUN_ESCAPE=none`)
)

// next gives a record whose cells are valid until the next call, or io.EOF.
func (r *records) next() (record, error) {
	if r.triesPlain {
		if line, end, ok := r.takePlain(); ok {
			return record{r.line - 1, line, end, r.cells}, nil
		}
	}
	for {
		if len(r.data) == 0 && r.from == nil {
			return record{}, io.EOF
		}
		length, err := r.scan()
		if err == nil {
			return r.take(length), nil
		} else if errors.Is(err, errShort) {
			err = r.extend()
		}
		if err != nil {
			return record{}, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
}

// take moves on past a record of this length and its line end.
func (r *records) take(length int) record {
	end := length
	r.unended = length == len(r.data)
	if strings.HasPrefix(r.data[length:], "\r\n") {
		end += 2
	} else if !r.unended {
		end++
	}
	taken := record{r.line, r.data[:length], r.data[length:end], r.cells}
	r.line, r.data = r.line+max(strings.Count(r.data[:end], "\n"), 1), r.data[end:]
	return taken
}

// scan finds the length of the next record, and its cells.
func (r *records) scan() (at int, err error) {
	r.cells = r.cells[:0]
	for data := r.data; len(r.cells) <= column.MaxColumns; { // and one after a last separator
		r.cells = append(r.cells, cell{})
		c, start := &r.cells[len(r.cells)-1], at
		if at < len(data) && data[at] == r.quote && r.quote != 0 {
			if at, err = r.scanQuoted(c, at+1); err != nil {
				return 0, err
			}
		} else {
			at = r.stops.From(data, at)
			c.text = data[start:at]
			if !r.endsCell(at) {
				at = r.scanBare(c, start)
			}
			c.null = c.null || data[start:at] == r.null
		}
		if at+len(r.separator)+1 > len(data) && r.from != nil {
			return 0, errShort
		}
		switch {
		case at == len(data), r.atLineEnd(at):
			return at, nil
		case !r.atSeparator(at):
			return 0, errAfterQuote
		}
		at += len(r.separator)
		if r.spaced && at < len(data) && data[at] == ' ' {
			at++
		}
	}
	return 0, errManyCells
}

func (r *records) atSeparator(at int) bool {
	return r.data[at] == r.separator[0] && (len(r.separator) == 1 || strings.HasPrefix(r.data[at:], r.separator))
}

func (r *records) atLineEnd(at int) bool {
	switch r.data[at] {
	case '\n':
		return r.end != "crlf"
	case '\r':
		return r.end == "" || r.end == "crlf" && strings.HasPrefix(r.data[at:], "\r\n")
	}
	return false
}

func (r *records) endsCell(at int) bool {
	return at == len(r.data) || r.atSeparator(at) || r.atLineEnd(at)
}

// scanBare reads a cell that has escapes, control characters, or part of a long separator.
func (r *records) scanBare(c *cell, start int) (at int) {
	r.decoded = r.decoded[:0]
	for at = start; !r.endsCell(at); at++ {
		if r.data[at] == '\\' && r.escapes.bare && at+1 < len(r.data) {
			at += r.unescape(c, at)
		} else {
			r.decoded = append(r.decoded, r.data[at])
		}
	}
	c.text, c.null = string(r.decoded), c.escaped && r.data[start:at] == r.otherNull
	return at
}

// unescape adds what the backslash at a position stands for, and gives how much of what follows it that took.
func (r *records) unescape(c *cell, at int) int {
	meant, length, odd := r.escapes.decode(r.data[at+1:], r.quote)
	r.decoded = append(r.decoded, meant)
	c.escaped, c.odd = true, c.odd || odd
	return length
}

func (r *records) scanQuoted(c *cell, at int) (end int, err error) {
	data := r.data
	c.quoted = true
	if length := strings.IndexByte(data[at:], r.quote); length >= 0 {
		c.text, end = data[at:at+length], at+length+1
		if (end == len(data) || data[end] != r.quote) && (!r.escapes.quoted || !strings.Contains(c.text, `\`)) {
			return end, nil
		}
	}
	for r.decoded = r.decoded[:0]; at < len(data); at++ {
		switch more := at+1 < len(data); {
		case data[at] == '\\' && r.escapes.quoted && more:
			at += r.unescape(c, at)
		case data[at] != r.quote:
			r.decoded = append(r.decoded, data[at])
		case !more || data[at+1] != r.quote:
			c.text = string(r.decoded)
			return at + 1, nil
		case r.escapes.quotesOnly:
			return 0, errDoubledQuote
		default:
			r.decoded = append(r.decoded, r.quote)
			at++
		}
	}
	if r.from != nil {
		return 0, errShort
	}
	return 0, errOpenQuote
}
