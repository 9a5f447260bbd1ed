package textfile

import (
	"math/bits"
	"strings"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/files/scan"
)

// A plain line is too short to have too many cells.
const maxPlainBytes = column.MaxColumns

// allowsPlain reports a separator of one byte, which means nothing else.
func (d dialect) allowsPlain() bool {
	return len(d.separator) == 1 && !d.spaced && !strings.ContainsAny(d.separator, "\r\n\\") && d.separator[0] != d.quote
}

// takePlain moves past a record that is one line with no backslash to unescape, as nearly all are.
// It leaves any other record to scan, so that only scan ever refuses anything.
func (r *records) takePlain() (line, end string, ok bool) {
	length := strings.IndexByte(r.data[:min(len(r.data), maxPlainBytes)], '\n')
	if length < 0 {
		r.triesPlain = len(r.data) < maxPlainBytes // or else its lines are long, or end in CR
		return "", "", false
	}
	line, end = r.data[:length], "\n"
	if r.end != "lf" && strings.HasSuffix(line, "\r") {
		line, end = line[:length-1], "\r\n"
	}
	if r.end == "crlf" && end == "\n" || strings.IndexByte(line, '\r') >= 0 {
		return "", "", false
	}
	if (r.escapes.bare || r.escapes.quoted) && strings.IndexByte(line, '\\') >= 0 || !r.splitPlain(len(line)) {
		return "", "", false
	}
	r.line, r.data, r.unended = r.line+1, r.data[length+1:], false
	return line, end, true
}

// splitPlain finds the cells of a line, unless a quoted one is faulty or goes on beyond it.
func (r *records) splitPlain(length int) bool {
	line, cells := r.data[:length], r.cells[:0]
	start := 0
	for block := 0; start <= length; block += 64 {
		ends := scan.Positions(r.data[block:], r.separator[0])
		if left := length - block; left < 64 {
			ends = ends&(1<<left-1) | 1<<left
		}
		for ; ends != 0; ends &= ends - 1 {
			end := block + bits.TrailingZeros64(ends)
			if end < start { // the separator is in quotes
				continue
			}
			// The cell is filled where it lies: copying one that was just written stalls the processor.
			cells = append(cells, cell{})
			c := &cells[len(cells)-1]
			if r.data[start] == r.quote && r.quote != 0 {
				var err error
				end, err = r.scanQuoted(c, start+1)
				if err != nil || end > length || end < length && line[end] != r.separator[0] {
					return false
				}
			} else {
				c.text = line[start:end]
				c.null = c.text == r.null
			}
			start = end + 1
		}
	}
	r.cells = cells
	return true
}
