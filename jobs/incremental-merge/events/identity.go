package events

import (
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/dualrun/dualrun/shared/value/schema"
)

var hashSeed = maphash.MakeSeed()

// hashes tells the last row's key and its other values from those of other rows.
func (r *Rows) hashes() (key, rest uint64) {
	for i := range r.columns {
		if c := &r.columns[i]; c.isKey {
			key = c.mixInto(key)
		} else {
			rest = c.mixInto(rest)
		}
	}
	return key, rest
}

func (c *column) mixInto(hash uint64) uint64 {
	if c.null {
		return mix(hash, 0)
	}
	hash = mix(hash, 1)
	switch c.ReadAs.Kind {
	case schema.String, schema.Bytes:
		return mix(hash, maphash.Bytes(hashSeed, c.text))
	case schema.Float64:
		return mix(hash, math.Float64bits(c.float))
	case schema.Decimal:
		if c.digits.Negative {
			hash = mix(hash, '-')
		}
		return mix(mix(hash, maphash.String(hashSeed, c.digits.Whole)), maphash.String(hashSeed, c.digits.Fraction))
	}
	return mix(hash, uint64(c.integer))
}

// mix multiplies and folds, as wyhash does.
func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^value^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return high ^ low
}
