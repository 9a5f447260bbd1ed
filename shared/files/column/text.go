package column

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dualrun/dualrun/shared/value/decimal"
	"github.com/dualrun/dualrun/shared/value/schema"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// AppendText writes one of the leaf's values as exact text. BYTES are in base64.
func (l *Leaf) AppendText(text []byte, value int64, t schema.Type) []byte {
	switch t.Kind {
	case schema.Bool:
		return strconv.AppendBool(text, value != 0)
	case schema.Int64:
		return strconv.AppendInt(text, value, 10)
	case schema.Float64:
		return strconv.AppendFloat(text, math.Float64frombits(uint64(value)), 'g', -1, 64)
	case schema.Decimal:
		if HeldAsBytes(t) {
			return decimal.AppendUnpacked(text, l.Bytes(value), t.Scale)
		}
		return decimal.PlacePoint(strconv.AppendInt(text, value, 10), len(text), t.Scale)
	case schema.String:
		return append(text, l.Bytes(value)...)
	case schema.Bytes:
		return base64.StdEncoding.AppendEncode(text, l.Bytes(value))
	case schema.Time:
		if !t.Kind.InRange(value) {
			return append(text, (time.Duration(value) * time.Microsecond).String()...)
		}
	}
	return t.Kind.AppendTime(text, t.Kind.TimeOf(value), "Z")
}

// Parse gives the value that text stands for, if the type holds it exactly. It does not add it to Values.
func (l *Leaf) Parse(text string, t *schema.Type, style *spelling.Style) (int64, bool) {
	var value [1]int64
	switch {
	case l.parseUsual([]string{text}, value[:], t, style) == 1:
		return value[0], true
	case t.Kind == schema.Bytes:
		data, ok := style.AppendBytes(l.Data, text)
		return l.Grow(data), ok
	}
	return l.parseAnySpelling(text, t, style)
}

// parseAnySpelling is Parse for the types that are neither STRING nor BYTES.
func (l *Leaf) parseAnySpelling(text string, t *schema.Type, style *spelling.Style) (int64, bool) {
	text = strings.TrimSpace(text)
	switch t.Kind {
	case schema.Bool:
		value, ok := spelling.Bool(text)
		return Truth(value), ok
	case schema.Int64:
		return parseInt(text, style)
	case schema.Float64:
		return parseFloat(text, style)
	case schema.Decimal:
		digits, ok := style.Number(text)
		if !ok || !digits.Fits(*t) {
			return 0, false
		}
		if !HeldAsBytes(*t) {
			return digits.Short(t.Scale), true
		}
		return l.Grow(digits.Pack(l.Data, t.Scale)), true
	}
	if len(text) == len("20060102") && strings.Trim(text, "0123456789") == "" {
		text = text[:4] + "-" + text[4:6] + "-" + text[6:]
	}
	return style.Time(text, t.Kind)
}

// Truth is the value of a BOOL.
func Truth(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

func parseInt(text string, style *spelling.Style) (int64, bool) {
	if value, err := strconv.Atoi(text); err == nil { // which is faster than ParseInt
		return int64(value), true
	}
	digits, ok := style.Number(text)
	value, fits := digits.Int64()
	return value, ok && fits
}

// parseFloat gives the nearest double, but never a neighbour in place of an integer.
func parseFloat(text string, style *spelling.Style) (int64, bool) {
	const exactDigits = 15
	text, ok := style.Plain(text)
	value, err := strconv.ParseFloat(text, 64)
	if digits, plain := decimal.Parse(text); plain && digits.Fraction == "" && len(digits.Whole) > exactDigits && err == nil {
		ok = ok && (strconv.FormatFloat(math.Abs(value), 'f', 0, 64) == digits.Whole || strings.Contains(text, "."))
	}
	return int64(math.Float64bits(value)), ok && err == nil && !strings.ContainsAny(text, "xX_")
}
