package events

import (
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/valyala/fastjson"
)

const (
	// Enough for a table's inserts, updates and deletes, and for heartbeats.
	mostPatterns     = 4
	mostPatternBytes = 32 << 10
	// Making a pattern costs about what so many events that fit one save.
	patternCost = 16
	// Beyond this debt, the events are too unlike each other, and the next ones go straight to the library.
	mostDebt, restingEvents = 8 * patternCost, 4096
)

// parser parses events. A stream's mostly differ only in their scalars, which it then puts into the document
// of an earlier one. The library gets any other text, so that only the library ever refuses anything.
type parser struct {
	library fastjson.Parser
	// patterns has the one that fitted last first.
	patterns      []*pattern
	debt, resting int
}

// document is a parsed event, and its pattern if it has one.
type document struct {
	*fastjson.Value
	pattern *pattern
}

// parse gives a document that is valid until the next one, or fails with errManyValues or errNotJSON.
func (p *parser) parse(text []byte) (document, error) {
	if p.resting > 0 {
		p.resting--
		return p.parseWhole(text)
	}
	if len(text) == 0 || len(text) > mostPatternBytes || text[len(text)-1] != '}' {
		return p.parseWhole(text)
	}
	for i, known := range p.patterns {
		if known.fill(unsafecast.String(text)) {
			p.patterns[0], p.patterns[i] = known, p.patterns[0]
			p.debt = max(p.debt-1, 0)
			return document{known.document, known}, nil
		}
	}
	parsed, err := p.parseWhole(text)
	if err == nil {
		p.learn(text)
	}
	return parsed, err
}

func (p *parser) parseWhole(text []byte) (document, error) {
	value, err := parseBounded(&p.library, text)
	return document{Value: value}, err
}

func (p *parser) learn(text []byte) {
	if p.debt += patternCost; p.debt > mostDebt {
		p.debt, p.resting = 0, restingEvents
	}
	if learned := newPattern(string(text)); learned != nil {
		p.patterns = slices.Insert(p.patterns[:min(len(p.patterns), mostPatterns-1)], 0, learned)
	}
}
