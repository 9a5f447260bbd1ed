package column

import (
	"encoding/binary"

	"github.com/dualrun/dualrun/shared/value/decimal"
	"github.com/dualrun/dualrun/shared/value/schema"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// parseUsual fills in the values of the leading texts that are usual ones, as package spelling has it, and counts them.
func (l *Leaf) parseUsual(texts []string, values []int64, t *schema.Type, style *spelling.Style) int {
	switch t.Kind {
	case schema.String:
		return l.keepStrings(texts, values)
	case schema.Bool:
		return parseTruths(texts, values)
	case schema.Int64:
		return parseIntegers(texts, values)
	case schema.Date, schema.DateTime, schema.Timestamp:
		return parseMoments(texts, values, t.Kind)
	case schema.Decimal:
		if style.Mark != ',' {
			return l.parseDecimals(texts, values, t)
		}
	}
	return 0
}

func (l *Leaf) keepStrings(texts []string, values []int64) int {
	data := l.Data
	for i, text := range texts {
		values[i] = Span(len(data), len(text))
		data = append(data, text...)
	}
	l.Data = data
	return len(texts)
}

func parseTruths(texts []string, values []int64) int {
	for i, text := range texts {
		if text != "true" && text != "false" {
			return i
		}
		values[i] = Truth(len(text) == len("true"))
	}
	return len(texts)
}

func parseIntegers(texts []string, values []int64) int {
	for i, text := range texts {
		n, ok := spelling.ReadOrdinary(text)
		if !ok || n.Places > 0 {
			return i
		}
		values[i] = n.Digits
	}
	return len(texts)
}

func parseMoments(texts []string, values []int64, kind schema.Kind) int {
	for i, text := range texts {
		value, ok := spelling.ReadISO(text, kind)
		if !ok {
			return i
		}
		values[i] = value
	}
	return len(texts)
}

func (l *Leaf) parseDecimals(texts []string, values []int64, t *schema.Type) int {
	for i, text := range texts {
		n, ok := spelling.ReadOrdinary(text)
		unscaled, fits := n.Short(t.Precision, t.Scale)
		if !ok || !fits {
			return i
		}
		if values[i] = unscaled; t.Precision > decimal.ShortDigits {
			values[i] = Span(len(l.Data), 8)
			l.Data = binary.BigEndian.AppendUint64(l.Data, uint64(unscaled))
		}
	}
	return len(texts)
}
