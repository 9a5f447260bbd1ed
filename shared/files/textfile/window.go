package textfile

import (
	"errors"
	"io"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/dualrun/dualrun/shared/files/column"
)

// So much text stays in the processor's cache while it is read. It also holds the records that a layout is found in.
const windowBytes = 256 << 10

var errLongRow = errors.New("a row is above BigQuery's 50 MB, or a quote is never closed; check DUALRUN_QUOTE and DUALRUN_ESCAPE")

// window is the text that is in memory, from the current row on. Data is a view of the buffer, so that
// values need no copies: clone any part of it that is to outlive the next extend.
type window struct {
	data   string
	from   io.Reader // nil once all of it was read
	buffer []byte
	// beforeMoving, if set, is the last chance to use text that lies before data.
	beforeMoving func() error
}

func (r *Reader) window(text io.Reader) window {
	if r.buffer == nil {
		r.buffer = make([]byte, windowBytes)
	}
	return window{from: text, buffer: r.buffer}
}

// extend moves data to the front of the buffer, and at least doubles it, so that a long row is not scanned over and over.
func (w *window) extend() (err error) {
	if w.beforeMoving != nil {
		if err := w.beforeMoving(); err != nil {
			return err
		}
	}
	if len(w.data) > column.MaxRowBytes {
		return errLongRow
	} else if len(w.data) > len(w.buffer)/2 {
		w.buffer = make([]byte, min(2*len(w.buffer), column.MaxRowBytes+windowBytes))
	}
	length := copy(w.buffer, w.data)
	for end := min(max(2*length, windowBytes), len(w.buffer)); length < end && err == nil; {
		var read int
		read, err = w.from.Read(w.buffer[length:end])
		length += read
	}
	if w.data = unsafecast.String(w.buffer[:length]); err == io.EOF {
		w.from, err = nil, nil
	}
	return err
}
