// Package fingerprint is the one definition in Go of a row's hash and a chunk's fingerprint.
// docs/fingerprint.md states it for people, and each SQL dialect states it again for its engine.
package fingerprint

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dualrun/dualrun/shared/value/batch"
)

// Version changes whenever any row's hash does. Evidence under another version starts a new streak.
const Version = 1

// Separator stands between the fields of a row's canonical text.
const Separator = '|'

const (
	// So many rows' texts are written together, a column at a time, and stay in the processor's cache.
	rowsAtOnce = 64
	// Only the first row's buffer stays longer than this, or one long value after another would leave each of them long.
	keptTextBytes = 64 << 10
)

// Hasher hashes the rows of batches. It is not safe for concurrent use.
type Hasher struct {
	// Seen, if set, is shown each row that is hashed. The text is valid during the call only.
	Seen func(hash int64, text []byte)

	fields  []field
	texts   [rowsAtOnce][]byte
	lengths [rowsAtOnce]int
	hashes  []int64
	sha     blockHasher
}

// Rows gives the hash of every row of the columns, valid until the next call.
func (h *Hasher) Rows(columns []arrow.Array, rows int) []int64 {
	h.load(columns)
	h.hashes = h.hashes[:0]
	for first := 0; first < rows; first += rowsAtOnce {
		texts := h.write(first, min(rowsAtOnce, rows-first))
		for i := range texts {
			h.lengths[i] = len(texts[i])
			texts[i] = padded(texts[i])
		}
		for _, blocks := range texts {
			h.hashes = append(h.hashes, h.sha.hash(blocks))
		}
		for i, blocks := range texts {
			if h.Seen != nil {
				h.Seen(h.hashes[first+i], blocks[:h.lengths[i]])
			}
			if i > 0 && cap(blocks) > keptTextBytes || cap(blocks) > batch.LongBytes {
				texts[i] = nil
			}
		}
	}
	for i := range h.fields { // or a long row would stay in memory while the next is read
		h.fields[i].values = nil
	}
	return h.hashes
}

// Texts shows each row's canonical text, which is valid during the call only.
func (h *Hasher) Texts(columns []arrow.Array, rows int, each func([]byte)) {
	h.load(columns)
	for first := 0; first < rows; first += rowsAtOnce {
		for _, text := range h.write(first, min(rowsAtOnce, rows-first)) {
			each(text)
		}
	}
}

// Canonical gives the text of one row.
func Canonical(columns []arrow.Array, row int) string {
	var h Hasher
	h.load(columns)
	return string(h.write(row, 1)[0])
}

func (h *Hasher) load(columns []arrow.Array) {
	if len(h.fields) != len(columns) {
		h.fields = make([]field, len(columns))
	}
	for i, values := range columns {
		h.fields[i].load(values)
	}
}

func (h *Hasher) write(first, count int) [][]byte {
	texts := h.texts[:count]
	for i := range texts {
		texts[i] = texts[i][:0]
	}
	for at := range h.fields {
		h.fields[at].appendTo(texts, first)
	}
	for i, text := range texts {
		texts[i] = text[:max(len(text)-1, 0)] // without the last Separator
	}
	return texts
}
