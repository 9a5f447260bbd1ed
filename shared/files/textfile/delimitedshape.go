package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// seenColumn is what the cells of one column have shown.
type seenColumn struct {
	spelling.Evidence
	declared      *column.Field
	nulls, filled bool
	empties       bool
	// unenclosed says that some value is not in quotation marks of its own.
	unenclosed bool
	// These say how its values were written, and whether its quotes mark it as text.
	quoted, bare, isText bool
	// These are for a writer whose truth values are `t` and `f`, and to whom a longer one is text.
	sawT, sawF, sawLonger bool
	// The first lines with a word that often means NULL, and with one that nearly always does.
	wordLine, markerLine int
}

func mayMeanNull(text string) bool {
	switch text {
	case `\N`, `\\N`, "NULL", "null", "Null", "(null)", "NA", "N/A", "n/a", "#N/A", "None", "?":
		return true
	}
	return false
}

func (r *Reader) see(s *seenColumn, c *cell, line int) {
	switch {
	case c.null:
		s.nulls = true
		return
	case c.text == "":
		s.empties = true
		return
	}
	s.filled, s.sawLonger = true, s.sawLonger || r.writer.letterTruths && len(c.text) > 1
	s.quoted, s.bare = s.quoted || c.quoted, s.bare || !c.quoted
	s.unenclosed = s.unenclosed || len(c.text) < 2 || c.text[0] != '"' || c.text[len(c.text)-1] != '"'
	switch {
	case !c.quoted && r.given.NullMarker == "" && mayMeanNull(c.text):
		s.wordLine = cmp.Or(s.wordLine, line)
		if r.NullMarker == "" && (c.text[0] == '\\' || c.text == "NULL") {
			s.markerLine = cmp.Or(s.markerLine, line)
		}
	case s.Declared == schema.Bytes:
		s.AddBytes(c.text, line)
	case s.IsText(), s.Declared == schema.String:
	case s.Declared != 0:
		s.Add(strings.TrimSpace(c.text), line)
	case r.writer.letterTruths && (c.text == "t" || c.text == "f"):
		s.sawT, s.sawF = s.sawT || c.text == "t", s.sawF || c.text == "f"
		s.Add("true", line)
	case r.writer.spacedNumbers:
		s.Add(cmp.Or(strings.TrimSuffix(strings.TrimSpace(c.text), "."), c.text), line)
	default:
		s.Add(c.text, line)
	}
}

// field gives the column's type. A file that quotes everything cannot tell an empty number from NULL.
func (s *seenColumn) field(name string, quotesAll bool, mark byte) (*column.Field, spelling.Style, error) {
	t, style, err := s.VerdictBeside(mark)
	field := &column.Field{Name: name, Type: t, Guess: column.FromText}
	typed := t.Kind != 0 && t.Kind != schema.String
	switch {
	case s.markerLine > 0, s.wordLine > 0 && typed:
		err = fmt.Errorf("line %d holds a word that could mean NULL; set DUALRUN_NULL_MARKER to that word, or if it is text to the real marker or to empty", cmp.Or(s.markerLine, s.wordLine))
	case s.declared != nil && s.declared.Form != column.Scalar:
		err = errors.New("it is declared as nested, which a field of text cannot be; declare it as STRING or JSON")
	case s.declared != nil:
		field = column.Declare(field, s.declared)
	case s.isText && (t.Kind.IsExactNumber() || t.Kind == schema.Bool), s.wordLine > 0, s.sawT != s.sawF, s.sawLonger && (s.sawT || t.Kind == schema.Bool), s.empties && (s.nulls || !quotesAll):
		field.Type, err = schema.Of(schema.String), nil
	}
	if err != nil {
		return nil, style, fmt.Errorf("column %q: %w", name, err)
	}
	return field, style, nil
}

// Opening gives how a file begins, or nothing if it cannot be read.
func (r *Reader) Opening(text io.Reader) Opening {
	begun, err := r.begin(text)
	if err != nil {
		return Opening{}
	}
	c, _ := r.choose(begun)
	return c.opening()
}

// DescribeDelimited reads a CSV or TSV file for the first time, in pieces if it is also given as a
// Divisible. Where its first line could be a row, it asks how others of the table's files begin.
func (r *Reader) DescribeDelimited(text io.Reader, file *Divisible, others func() []Opening) (*Shape, error) {
	begun, err := r.begin(text)
	if err != nil {
		return nil, err
	}
	l, err := r.provenLayout(begun, others)
	if err != nil {
		return nil, err
	} else if r.skipsLast() || l.page != nil {
		file = nil
	}
	return r.describe(begun, file, l.survey)
}

// seenRows is the findings of a delimited file.
type seenRows struct {
	layout
	columns   []seenColumn
	rows      int64
	quotesAll bool
	totals    []totalsRow
	signs     signs
	account   Account
}

func (l layout) newFindings(r *Reader) *seenRows {
	seen := &seenRows{layout: l, columns: make([]seenColumn, len(l.names)), quotesAll: true}
	for i, name := range l.columnNames() {
		declared := cmp.Or(r.DeclaredAs(name), r.Declared.Child(l.names[i]))
		seen.columns[i] = seenColumn{Evidence: r.evidence(declared), declared: declared}
		seen.columns[i].Continental = l.separator == ";"
	}
	return seen
}

func (s *seenRows) see(r *Reader, at int, c *cell, line int) {
	r.see(&s.columns[at], c, line)
	s.quotesAll = s.quotesAll && (c.quoted || c.text == "")
}

func (l layout) survey(r *Reader, w window, first, last bool) (findings, int64, int, error) {
	seen := l.newFindings(r)
	lines, err := seen.read(r, w, first, last, func(row *record) error {
		for at := range row.cells {
			seen.see(r, at, &row.cells[at], row.line)
		}
		return nil
	})
	return seen, seen.rows, lines, err
}

// read surveys a piece, but leaves each row's cells for take to see.
func (s *seenRows) read(r *Reader, w window, first, last bool, take func(*record) error) (lines int, err error) {
	l := s.layout
	if !first {
		l.firstLine = 1
	}
	scanner := newRecords(l.dialect, w)
	err = r.eachRow(scanner, l, &s.account, func(row *record) error {
		if err := take(row); err != nil {
			return err
		}
		if s.rows++; isTotals(row) {
			s.totals = append(withinReach(s.totals, s.rows), totalsRow{row.line, s.rows})
		}
		return r.checkRow(row, &l, &s.signs)
	})
	if err == nil && !last && (scanner.unended || scanner.line < l.firstLine) {
		err = errShort
	}
	return scanner.line - 1, err
}

func (s *seenRows) add(more findings, linesBefore int) bool {
	next := more.(*seenRows)
	if s.account.Empty > 0 && next.rows > 0 { // they were not at the end
		return false
	}
	for i := range s.columns {
		c, other := &s.columns[i], &next.columns[i]
		c.Join(&other.Evidence, linesBefore)
		c.nulls, c.filled, c.empties = c.nulls || other.nulls, c.filled || other.filled, c.empties || other.empties
		c.unenclosed, c.sawT, c.sawF = c.unenclosed || other.unenclosed, c.sawT || other.sawT, c.sawF || other.sawF
		c.quoted, c.bare, c.sawLonger = c.quoted || other.quoted, c.bare || other.bare, c.sawLonger || other.sawLonger
		c.wordLine, c.markerLine = spelling.FirstLine(c.wordLine, other.wordLine, linesBefore), spelling.FirstLine(c.markerLine, other.markerLine, linesBefore)
	}
	s.signs.join(&next.signs, linesBefore)
	s.account.Add(next.account)
	for _, t := range next.totals {
		s.totals = append(s.totals, totalsRow{linesBefore + t.line, s.rows + t.number})
	}
	s.rows, s.quotesAll = s.rows+next.rows, s.quotesAll && next.quotesAll
	return true
}

func (s *seenRows) shape(r *Reader) (*Shape, error) {
	shape := &Shape{Delimited: true, HasHeader: s.header, Account: s.account, layout: s.layout, styles: map[string]spelling.Style{}}
	if err := r.doubtTotals(s); err != nil {
		return nil, err
	} else if s.names == nil {
		return shape, nil
	}
	r.markQuotedText(s.columns)
	if err := cmp.Or(r.doubtColumns(s.columns), shape.name(s.columns, s.quotesAll)); err != nil || len(shape.Table.Fields) == 0 {
		return shape, err
	}
	if s.header {
		shape.Account.Line = s.headerLine
		for _, field := range shape.Table.Fields {
			shape.Account.Names = append(shape.Account.Names, field.Name)
		}
	} else {
		shape.Account.Headerless = 1
	}
	last := shape.Table.Fields[len(shape.Table.Fields)-1].Type.Kind
	return shape, r.doubt(&s.signs, last == 0 || last == schema.String || last == schema.Bytes)
}

// markQuotedText relies on a writer putting no number in quotes, unless it quotes everything or the number has a comma.
func (r *Reader) markQuotedText(columns []seenColumn) {
	if r.Writer == "" || r.DecimalMark == "comma" {
		return
	}
	selective := r.writer.quotesText || slices.ContainsFunc(columns, func(c seenColumn) bool { return c.bare })
	for i := range columns {
		columns[i].isText = selective && columns[i].quoted
	}
}

// doubtColumns refuses what a writer's defaults would misread if one of its options was on.
func (r *Reader) doubtColumns(columns []seenColumn) error {
	has := func(is func(seenColumn) bool) bool { return slices.ContainsFunc(columns, is) }
	marked := has(func(c seenColumn) bool { return c.nulls }) && r.NullMarker != "empty"
	surelyPlain := marked && r.writer.csv != nil // whose CSV form has no marker
	switch {
	case r.given.Quote == "" && r.Quote == "none" && !surelyPlain && has(func(c seenColumn) bool { return c.filled && !c.unenclosed }):
		return errors.New(`all values of a column stand in quotes, which its writer does not add by default; set DUALRUN_QUOTE to " if it did, or to none`)
	case r.writer.emptyMayBeNull && r.given.NullMarker == "" && !marked && has(func(c seenColumn) bool { return c.empties }):
		return errors.New("it has empty fields, and never the word NULL; set DUALRUN_NULL_MARKER to empty if they are NULL, or to NULL if they are empty strings")
	case r.Bytes == spelling.Raw && r.text.Recoded() && has(func(c seenColumn) bool { return c.Declared == schema.Bytes && c.filled }):
		return errors.New("its bytes stand as they are, and would be decoded along with its text; export it in UTF-8, or with the bytes in hex")
	}
	return nil
}

// commonMark gives the decimal mark of the columns that can have only one, if they agree.
func commonMark(columns []seenColumn) (mark byte) {
	for i := range columns {
		own := columns[i].OnlyMark()
		if own != 0 && mark != 0 && own != mark {
			return 0
		}
		mark = cmp.Or(mark, own)
	}
	return mark
}

// name makes the table, of the columns that have a name or a value.
func (s *Shape) name(seen []seenColumn, quotesAll bool) error {
	s.Table = &column.Field{Form: column.Struct}
	mark := commonMark(seen)
	for i, name := range s.layout.columnNames() {
		if name == trailing || s.layout.names[i] == "" && !seen[i].filled {
			continue
		}
		field, style, err := seen[i].field(name, quotesAll, mark)
		if err != nil {
			return err
		}
		s.Table.Fields, s.layout.kept, s.styles[name] = append(s.Table.Fields, field), append(s.layout.kept, i), style
	}
	return nil
}
