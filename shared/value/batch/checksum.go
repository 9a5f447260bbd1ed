package batch

import (
	"hash/maphash"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/bitpack/unsafecast"
)

// Checksum tells whether rows are bit for bit the same, in any order. It costs a fraction of
// a fingerprint, since it writes no text, but means nothing to SQL or to another process.
type Checksum struct {
	Rows int64
	sum  uint64
}

// Plus counts other rows in.
func (c Checksum) Plus(other Checksum) Checksum {
	return Checksum{c.Rows + other.Rows, c.sum + other.sum}
}

var checksumSeed = maphash.MakeSeed()

// Checksummer adds up batches. It is not safe for concurrent use. The zero value is ready.
type Checksummer struct {
	Checksum

	nulls Nulls
	// words has some rows one after the other: a bit for each NULL, and then the values.
	words []uint64
}

// Add counts a batch in.
func (c *Checksummer) Add(rows arrow.RecordBatch) {
	const rowsAtOnce = 128 // which stay in the processor's cache
	flagWords := (len(rows.Columns()) + 63) / 64
	stride := flagWords
	for _, values := range rows.Columns() {
		stride += wordsOf(values)
	}
	total := int(rows.NumRows())
	for first := 0; first < total; first += rowsAtOnce {
		count := min(rowsAtOnce, total-first)
		c.words = append(c.words[:0], make([]uint64, count*stride)...)
		at := flagWords
		for i, values := range rows.Columns() {
			present, null := c.nulls.Split(values, first, count)
			for _, row := range null {
				c.words[int(row)*stride+i/64] |= 1 << (i % 64)
			}
			spread(c.words[at:], stride, values, first, present)
			at += wordsOf(values)
		}
		for row := range count {
			c.sum += maphash.Bytes(checksumSeed, unsafecast.Slice[byte](c.words[row*stride:][:stride]))
		}
	}
	c.Rows += rows.NumRows()
}

func wordsOf(values arrow.Array) int {
	if fixed, ok := values.DataType().(arrow.FixedWidthDataType); ok {
		return (fixed.BitWidth() + 63) / 64
	}
	return 1
}

// spread writes the values of some rows, which are counted from the first, so many words apart. A text stands there as its hash.
func spread(words []uint64, stride int, values arrow.Array, first int, rows []int32) {
	switch typed := values.(type) {
	case *array.String, *array.Binary:
		offsets, text := textOf(values)
		offsets = offsets[first:]
		for _, row := range rows {
			words[int(row)*stride] = maphash.Bytes(checksumSeed, text[offsets[row]:offsets[row+1]])
		}
	case *array.Boolean:
		for _, row := range rows {
			var word uint64
			if typed.Value(first + int(row)) {
				word = 1
			}
			words[int(row)*stride] = word
		}
	case *array.Date32:
		days := typed.Values()[first:]
		for _, row := range rows {
			words[int(row)*stride] = uint64(days[row])
		}
	default:
		width, data := wordsOf(values), values.Data()
		from := unsafecast.Slice[uint64](data.Buffers()[1].Bytes())[(data.Offset()+first)*width:]
		for word := range width {
			for _, row := range rows {
				words[int(row)*stride+word] = from[int(row)*width+word]
			}
		}
	}
}
