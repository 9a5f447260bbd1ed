package parquetfile

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

const (
	// A page of every column. Few columns then stay in the processor's cache, and many still get pages worth their headers.
	leastSegmentBytes, mostSegmentBytes, segmentBytesPerColumn = 512 << 10, 4 << 20, 32 << 10
	// Before compression, since that is what a reader may have to hold.
	batchGroupBytes = 16 << 20
)

// WriteBatches writes one file from the batches that produce emits. Such a file is read once, whole,
// so it has neither dictionaries nor ranges of values. With the same settings, pqarrow's writer takes
// five times as long in BenchmarkWrite.
func WriteBatches(to io.Writer, columns schema.Columns, produce func(batch.Emit) error) error {
	packer := NewPacker(columns)
	file := batchFile{Writer: newWriter(to, packer.encoder.written)}
	if err := produce(func(rows arrow.RecordBatch) error { return packer.add(rows, file.add) }); err != nil {
		return err
	}
	if err := packer.seal(file.add); err != nil {
		return err
	}
	_, _, err := file.Close()
	return err
}

// WritePacked is WriteBatches for what a Packer of these columns gave. It takes the segments over.
func WritePacked(to io.Writer, columns schema.Columns, segments []*Segment) error {
	file := batchFile{Writer: newWriter(to, newWritten(column.TableOf(columns), true))}
	for _, segment := range segments {
		if err := file.add(segment); err != nil {
			return err
		}
	}
	_, _, err := file.Close()
	return err
}

// batchFile ends its row groups by their size before compression too.
type batchFile struct {
	*Writer
	groupBytes int64
}

func (f *batchFile) add(segment *Segment) error {
	var size int64
	for _, pages := range segment.columns {
		size += pages.uncompressed
	}
	isLong := size > batch.LongBytes
	if isLong { // in a row group of its own, a reader sees it coming
		f.flush()
	}
	f.groupBytes += size
	_ = f.Write(segment, []Source{{Rows: segment.columns[0].entries}}) // the Writer keeps its error
	if isLong || f.groupBytes >= batchGroupBytes || f.rows == 0 {
		f.groupBytes = 0
		f.flush()
	}
	return f.err
}

// Packer compresses batches into Segments. It is not safe for concurrent use.
type Packer struct {
	// SegmentBytes is the size of the rows that fill a segment.
	SegmentBytes int

	encoder *Encoder
	fields  []arrow.Field
	nulls   batch.Nulls
}

// NewPacker starts one.
func NewPacker(columns schema.Columns) *Packer {
	return &Packer{
		SegmentBytes: min(max(segmentBytesPerColumn*len(columns), leastSegmentBytes), mostSegmentBytes),
		encoder:      newEncoder(newWritten(column.TableOf(columns), true)),
		fields:       batch.Schema(columns).Fields(),
	}
}

// Pack gives all of a batch's rows as segments, to wait in memory for WritePacked.
func (p *Packer) Pack(rows arrow.RecordBatch) (segments []*Segment, err error) {
	keep := func(segment *Segment) error {
		segments = append(segments, segment)
		return nil
	}
	if err := p.add(rows, keep); err != nil {
		return nil, err
	}
	err = p.seal(keep)
	return segments, err
}

func (p *Packer) add(rows arrow.RecordBatch, sealed func(*Segment) error) error {
	if err := p.check(rows); err != nil {
		return err
	}
	count := int(rows.NumRows())
	size := int(batch.Size(rows))
	step := max(count/(1+size/p.SegmentBytes), 1)
	if size > batch.LongBytes {
		step = 1
	}
	for first := 0; first < count; first += step {
		if size > batch.LongBytes && batch.TextBytes(rows, first) > batch.LongBytes {
			if err := p.seal(sealed); err != nil {
				return err
			}
		}
		taken := min(step, count-first)
		for i, values := range rows.Columns() {
			page := &p.encoder.pages[i]
			present, null := p.nulls.Split(values, first, taken)
			page.def = column.AppendLevel(page.def, 1, taken)
			for _, row := range null {
				page.def[len(page.def)-taken+int(row)] = 0
			}
			page.plain = p.encoder.leaves[i].appendValues(page.plain, values, first, present)
		}
		if p.encoder.Pending() >= p.SegmentBytes {
			if err := p.seal(sealed); err != nil {
				return err
			}
		}
	}
	return nil
}

// check catches what would otherwise be written as another value.
func (p *Packer) check(rows arrow.RecordBatch) error {
	if !slices.EqualFunc(rows.Columns(), p.fields, func(values arrow.Array, field arrow.Field) bool {
		return arrow.TypeEqual(values.DataType(), field.Type) && batch.DecimalsFit(values)
	}) {
		return errors.New("some values are not of their column's type, so nothing was written; please report this")
	}
	return nil
}

func (p *Packer) seal(sealed func(*Segment) error) error {
	size := p.encoder.Pending()
	if size == 0 {
		return nil
	}
	segment := p.encoder.Seal()
	if size > batch.LongBytes {
		p.encoder = newEncoder(p.encoder.written)
	}
	return sealed(segment)
}

// appendValues is appendPlain for some rows of an array, which are counted from the first.
func (w *writtenLeaf) appendValues(plain []byte, values arrow.Array, first int, rows []int32) []byte {
	switch typed := values.(type) {
	case *array.Boolean:
		plain, added := extend(plain, len(rows))
		for i, row := range rows {
			added[i] = byte(column.Truth(typed.Value(first + int(row))))
		}
		return plain
	case *array.String, *array.Binary:
		offsets, data := arrow.GetOffsets[int32](values.Data(), 1), values.(array.BinaryLike).ValueBytes()
		start, offsets := offsets[0], offsets[first:]
		for _, row := range rows {
			value := data[offsets[row]-start : offsets[row+1]-start]
			plain = append(binary.LittleEndian.AppendUint32(plain, uint32(len(value))), value...)
		}
		return plain
	}
	size := values.DataType().(arrow.FixedWidthDataType).Bytes()
	data := values.Data().Buffers()[1].Bytes()[(values.Data().Offset()+first)*size:]
	switch w.physical {
	case format.Int32:
		return appendLowWords[uint32](plain, data, size/4, rows)
	case format.FixedLenByteArray:
		return appendBigEndian(plain, unsafecast.Slice[uint64](data), size/8, w.width, rows)
	}
	return appendLowWords[uint64](plain, data, size/8, rows)
}

// appendBigEndian takes the lowest bytes of each value, where Arrow has the lowest word first.
func appendBigEndian(plain []byte, words []uint64, wordsPerValue, width int, rows []int32) []byte {
	top := (width - 1) / 8
	unused := 8*(top+1) - width // bytes of the top word
	for _, row := range rows {
		value := words[int(row)*wordsPerValue:]
		plain = binary.BigEndian.AppendUint64(plain, value[top]<<(8*unused))
		plain = plain[:len(plain)-unused]
		for at := top - 1; at >= 0; at-- {
			plain = binary.BigEndian.AppendUint64(plain, value[at])
		}
	}
	return plain
}

// appendLowWords takes the first word of each value, which is all of a decimal that fits its precision.
func appendLowWords[Word uint32 | uint64](plain, data []byte, wordsPerValue int, rows []int32) []byte {
	from := unsafecast.Slice[Word](data)
	plain, added := extend(plain, len(rows)*binary.Size(Word(0)))
	to := unsafecast.Slice[Word](added)
	for i, row := range rows {
		to[i] = from[int(row)*wordsPerValue]
	}
	return plain
}
