package textfile

import (
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// alikeRows holds back flat rows that have the same names, as most have, to parse them a column at a time.
type alikeRows struct {
	jsonRows
	root *slot
	// known says that the last row's values went to filled, in that order.
	known          bool
	filled, absent []*slot
	// held stands in for the objects that the rows came from: it has all their tokens, and the first one's line.
	held objects
	rows int
	// parsed, if set, is shown each member of the rows before they are let go.
	parsed func(member int, usual bool)

	values   [column.TextRows]string
	present  [column.TextRows]byte
	unquoted []byte
}

// add reads the object that is a whole row, or else reports that it has held it back.
func (a *alikeRows) add(o *objects) (held bool, err error) {
	if !o.namesAsBefore || !a.known {
		if err := a.parse(); err != nil {
			return false, err
		}
		a.known = o.namesAsBefore && a.learn(o.tokens)
	}
	if !a.known {
		if a.object(o, a.root, 0); o.err != nil {
			return false, o.err
		}
		return false, a.EndRows(1)
	}
	if a.rows++; a.rows == 1 {
		a.held.line, a.held.scanner.Escaped = o.line, false
	}
	a.held.tokens = append(a.held.tokens, o.tokens...)
	a.held.scanner.Escaped = a.held.scanner.Escaped || o.scanner.Escaped
	if a.rows == column.TextRows {
		err = a.parse()
	}
	return true, err
}

// learn takes names that a row has had without fault. It leaves to object what needs a closer look at each value.
func (a *alikeRows) learn(tokens []token) bool {
	a.filled, a.absent = a.filled[:0], a.absent[:0]
	for _, t := range tokens {
		target := a.root.members.known(t.name)
		if target.Form != column.Scalar || target.Type.Kind == schema.Bytes || a.text.Recoded() {
			return false
		}
		a.filled = append(a.filled, target)
	}
	for _, s := range a.filled {
		s.filled = true
	}
	for _, s := range a.root.slots {
		if !s.filled {
			a.absent = append(a.absent, s)
		}
		s.filled = false
	}
	return true
}

// parse has to be called before the window moves on, and at the end, when it repeats any failure.
func (a *alikeRows) parse() error {
	if a.rows > 0 {
		a.held.fail(a.parseColumns())
		a.rows, a.held.tokens = 0, a.held.tokens[:0]
	}
	return a.held.err
}

func (a *alikeRows) parseColumns() error {
	for member, s := range a.filled {
		usual, unfit := a.AddTexts(s.Node, a.textsOf(member), &s.style)
		if unfit >= 0 {
			return wrongType(a.held.line+unfit, s.Node)
		} else if a.parsed != nil {
			a.parsed(member, usual)
		}
	}
	for _, s := range a.absent {
		a.Nulls(s.Node, a.rows)
	}
	return a.EndRows(a.rows)
}

func (a *alikeRows) textsOf(member int) column.Texts {
	tokens, width := a.held.tokens[member:], len(a.filled)
	keepsQuotes, escaped := a.filled[member].JSON, a.held.scanner.Escaped
	present, count := a.present[:a.rows], 0
	for row := range present {
		text := tokens[row*width].value
		has := column.Truth(text[0] != 'n')
		if text[0] == '"' && !keepsQuotes {
			text = text[1 : len(text)-1]
		}
		a.values[count], present[row] = text, byte(has)
		count += int(has)
	}
	if escaped && !keepsQuotes {
		a.unescape(member)
	}
	return column.Texts{Values: a.values[:count], Filled: present}
}

// unescape replaces the values that have escapes.
func (a *alikeRows) unescape(member int) {
	a.unquoted = a.unquoted[:0]
	count := 0
	for row := range a.rows {
		written := a.held.tokens[row*len(a.filled)+member].value
		if strings.Contains(written, `\`) {
			start := len(a.unquoted)
			a.unquoted = append(a.unquoted, a.held.text(written)...)
			a.values[count] = unsafecast.String(a.unquoted[start:])
		}
		count += int(a.present[row])
	}
}
