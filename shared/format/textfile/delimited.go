package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dualrun/dualrun/shared/format/column"
	"github.com/dualrun/dualrun/shared/format/spelling"
	"github.com/dualrun/dualrun/shared/schema"
)

var (
	totalsLabel   = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt)\b`)
	likelyEscaped = regexp.MustCompile(`\\[\\tnr]`)
)

// begin reads the start of a file into the Reader's memory.
func (r *Reader) begin(text io.Reader) (*records, error) {
	if r.buffer == nil {
		r.buffer = make([]byte, sampleBytes)
	}
	scanner := newRecords(r.dialect(separators[0]), r.buffer[:0], text)
	err := scanner.refill()
	for err == nil && scanner.from != nil && len(scanner.data) <= maxRowBytes && bytes.Count(scanner.data, []byte("\n"))+bytes.Count(scanner.data, []byte("\r")) < 4 {
		err = scanner.refill()
	}
	return scanner, err
}

// eachRow goes through the table's rows, each of which has as many cells as the layout has names.
func (r *Reader) eachRow(begun *records, l layout, visit func(record) error) error {
	scanner := newRecords(l.dialect, begun.data, begun.from)
	var heldBack []record
	for {
		row, err := scanner.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !utf8.ValidString(row.text) || r.undecodable(row.text):
			return r.encodingError(row.line)
		case row.line < l.firstLine || len(l.names) != 1 && row.blank():
			continue
		}
		if r.SkipLast != nil {
			if heldBack = append(heldBack, row.clone()); len(heldBack) <= *r.SkipLast {
				continue
			}
			row, heldBack = heldBack[0], heldBack[1:]
		}
		if row.text == "" && l.null == "" && r.BlankRows != "keep" && (len(row.cells) > 1 || !row.cells[0].quoted) {
			if r.BlankRows == "skip" || l.titled {
				continue
			}
			return fmt.Errorf("line %d could be a blank row or a row of NULLs; set DUALRUN_BLANK_ROWS to skip or keep", row.line)
		}
		if last := len(l.names) - 1; len(row.cells) != len(l.names) || l.names[last] == trailing && row.cells[last].text != "" {
			return fmt.Errorf("line %d has %d fields where the table has %d; correct it, or set DUALRUN_SEPARATOR, DUALRUN_QUOTE, DUALRUN_ESCAPE, DUALRUN_SKIP_LINES or DUALRUN_SKIP_LAST",
				row.line, len(row.cells), len(slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return name == trailing })))
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

// seenColumn is what the cells of one column have shown.
type seenColumn struct {
	spelling.Evidence
	declared      *column.Field
	nulls, filled bool
	empties       bool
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

func (r *Reader) see(s *seenColumn, c cell, line int) {
	switch {
	case c.null:
		s.nulls = true
		return
	case c.text == "":
		s.empties = true
		return
	}
	if s.filled = true; !c.quoted && r.NullMarker == "" && mayMeanNull(c.text) {
		if s.wordLine = cmp.Or(s.wordLine, line); c.text[0] == '\\' || c.text == "NULL" {
			s.markerLine = cmp.Or(s.markerLine, line)
		}
	} else if s.Declared == 0 {
		s.Add(c.text, line)
	} else if s.Declared != schema.String && s.Declared != schema.Bytes {
		s.Add(strings.TrimSpace(c.text), line)
	}
}

// field gives the column's type. A file that quotes everything cannot tell an empty number from NULL.
func (s *seenColumn) field(name string, quotesAll bool) (*column.Field, spelling.Style, error) {
	t, style, err := s.Verdict()
	field := &column.Field{Name: name, Type: t, Guess: column.FromText}
	typed := t.Kind != 0 && t.Kind != schema.String
	switch {
	case s.markerLine > 0, s.wordLine > 0 && typed:
		err = fmt.Errorf("line %d holds a word that could mean NULL; set DUALRUN_NULL_MARKER to that word, or to empty if it is text", cmp.Or(s.markerLine, s.wordLine))
	case s.declared != nil && s.declared.Form != column.Scalar:
		err = errors.New("it is declared as nested, which a field of text cannot be; declare it as STRING or JSON")
	case s.declared != nil:
		field = column.Declare(field, s.declared)
	case s.wordLine > 0, s.empties && (s.nulls || !quotesAll):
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
	c, _ := r.choose(begun.data, begun.from == nil)
	return c.opening()
}

// DescribeDelimited reads a CSV or TSV file for the first time. Where its first line could be a row,
// it asks how others of the table's files begin.
func (r *Reader) DescribeDelimited(text io.Reader, others func() []Opening) (*Shape, error) {
	begun, err := r.begin(text)
	if err != nil {
		return nil, err
	}
	l, err := r.provenLayout(begun.data, begun.from == nil, others)
	if err != nil {
		return nil, err
	} else if len(l.names) > column.MaxColumns {
		return nil, fmt.Errorf("it has more than BigQuery's %d columns; check DUALRUN_SEPARATOR", column.MaxColumns)
	}
	seen := make([]seenColumn, len(l.names))
	for i, name := range l.names {
		seen[i] = seenColumn{Evidence: r.evidence(r.Declared.Child(name)), declared: r.Declared.Child(name)}
		seen[i].Continental = l.separator == ";"
	}
	shape := &Shape{Delimited: true, HasHeader: l.header, layout: l, styles: map[string]spelling.Style{}}
	quotesAll, totalsLine := true, 0
	err = r.eachRow(begun, l, func(row record) error {
		for i, c := range row.cells {
			r.see(&seen[i], c, row.line)
			quotesAll = quotesAll && (c.quoted || c.text == "")
		}
		if shape.Rows, totalsLine = shape.Rows+1, 0; shape.Rows > 1 && len(row.cells) > 1 && isTotals(row) {
			totalsLine = row.line
		}
		return r.checkRow(row, l)
	})
	if err == nil && totalsLine > 0 && r.SkipLast == nil {
		err = fmt.Errorf("line %d could be a row of totals; set DUALRUN_SKIP_LAST to 1 if it is, or to 0 if it is data", totalsLine)
	}
	if err != nil || l.names == nil {
		return shape, err
	}
	return shape, shape.name(seen, quotesAll)
}

func isTotals(row record) bool {
	text := strings.TrimSpace(row.text)
	return text != "" && strings.IndexByte("TtSsGg", text[0]) >= 0 && totalsLabel.MatchString(row.cells[slices.IndexFunc(row.cells, func(c cell) bool { return c.text != "" })].text)
}

// checkRow looks for signs that a row is not what it seems.
func (r *Reader) checkRow(row record, l layout) error {
	if l.header && len(row.cells) > 1 && r.Header == "" && slices.EqualFunc(row.cells, l.names, func(c cell, name string) bool { return strings.TrimPrefix(c.text, "\ufeff") == name }) {
		return fmt.Errorf("line %d repeats the header, as where files were joined; remove it, or set DUALRUN_HEADER=true if it is data", row.line)
	}
	mayEscape := l.separator == "\t" || l.separator == "|" || l.null == `\N`
	if r.Escape == "" && mayEscape && strings.Contains(row.text, `\`) &&
		slices.ContainsFunc(row.cells, func(c cell) bool { return !c.quoted && !c.null && likelyEscaped.MatchString(c.text) }) {
		return fmt.Errorf("line %d has a backslash that could be an escape or text; set DUALRUN_ESCAPE to backslash or none", row.line)
	}
	return nil
}

// name makes the table, of the columns that have a name or a value.
func (s *Shape) name(seen []seenColumn, quotesAll bool) error {
	s.Table = &column.Field{Form: column.Struct}
	taken := map[string]int{}
	for i, name := range s.layout.names {
		if name == trailing || name == "" && !seen[i].filled {
			continue
		}
		name = cmp.Or(name, unnamed(i))
		for base := name; taken[name] > 0; name = fmt.Sprintf("%s_%d", base, taken[base]) {
			taken[base]++
		}
		field, style, err := seen[i].field(name, quotesAll)
		if err != nil {
			return err
		}
		s.Table.Fields, s.layout.kept, s.styles[name], taken[name] = append(s.Table.Fields, field), append(s.layout.kept, i), style, 1
	}
	return nil
}

func (r *Reader) readDelimited(text io.Reader, shape *Shape, builder *column.Builder) error {
	begun, err := r.begin(text)
	if err != nil {
		return err
	}
	nodes := builder.Root.Children
	cells, styles := slices.Repeat([]int{-1}, len(nodes)), make([]spelling.Style, len(nodes))
	for i, at := range column.Match(shape.Table, builder.Root.Field) {
		cells[at], styles[at] = shape.layout.kept[i], shape.styles[shape.Table.Fields[i].Name]
	}
	return r.eachRow(begun, shape.layout, func(row record) error {
		for i, node := range nodes {
			c := cell{null: true}
			if cells[i] >= 0 {
				c = row.cells[cells[i]]
			}
			if c.null || c.text == "" && node.Type.Kind != schema.String && node.Type.Kind != schema.Bytes {
				builder.Null(node, 0)
			} else if value, ok := builder.Leaf(node).Parse(c.text, node.Type, styles[i]); ok {
				builder.Value(node, 0, value)
			} else {
				return wrongType(row.line, node)
			}
		}
		return builder.EndRow()
	})
}
