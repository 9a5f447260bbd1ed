// Package scan finds where the usual values of a text end, several bytes a step. It refuses nothing:
// what it does not know is left to the format's decoder.
package scan

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

const eachByte, topBits = 0x0101010101010101, 0x8080808080808080

// Stops are the bytes at which a scan has to look closer, each spread over a word.
type Stops struct{ first, second, below uint64 }

// StopAt gives two bytes of any value, and all below a third.
func StopAt(first, second, below byte) Stops {
	return Stops{eachByte * uint64(first), eachByte * uint64(second), eachByte * uint64(below)}
}

// From gives the position of the next stop, or the text's length. It takes eight bytes a step, which
// for most values is one step, and so no branch that the processor could guess wrongly.
func (s *Stops) From(text string, at int) int {
	for ; at < len(text); at += 8 {
		var word uint64
		if at+8 <= len(text) {
			word = binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		} else { // the zeros after the end are a stop
			var last [8]byte
			copy(last[:], text[at:])
			word = binary.LittleEndian.Uint64(last[:])
		}
		// A subtraction borrows at the first such byte, and marks none before it.
		a, b := word^s.first, word^s.second
		if found := ((a-eachByte)&^a | (b-eachByte)&^b | (word-s.below)&^word) & topBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return len(text)
}

// Positions has a bit for each of the first 64 bytes that is the wanted one. Beyond the text's end, the bits mean nothing.
func Positions(text string, wanted byte) (found uint64) {
	if len(text) < 64 {
		text += strings.Repeat(" ", 64)
	}
	const lowBits, gather = eachByte * 0x7f, 0x0002040810204081
	block, spread := []byte(text[:64]), eachByte*uint64(wanted)
	for at := 0; at < 64; at += 8 {
		word := binary.LittleEndian.Uint64(block[at:]) ^ spread
		zeros := ^(word&lowBits + lowBits | word) & topBits
		found = found>>8 | zeros*gather&(0xff<<56)
	}
	return found
}
