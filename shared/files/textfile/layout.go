package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualrun/dualrun/shared/value/spelling"
)

// The layout is found in the first records; every later one is then held to it.
const sampleRecords = 64

// layout is where a delimited file's table is.
type layout struct {
	dialect
	firstLine int      // of the rows
	names     []string // one for each cell of a row; empty for a column without a name
	header    bool
	// headerLine is where the header starts.
	headerLine int
	// page is set for a report.
	page *page
	// titled says that a person laid the file out, so that an empty row is not a row of NULLs.
	titled bool
	// kept are the cells that are columns.
	kept []int
}

// candidate is the start of a file as one separator divides it.
type candidate struct {
	dialect
	above    []record // titles, and the blank lines between them
	table    []record // from the header on
	width    int      // that most records have
	agreeing int
}

func (r *Reader) dialect(separator string, sample window) dialect {
	d := dialect{separator: separator, quote: cmp.Or(r.Quote, `"`)[0]}
	if r.Escape == "backslash" {
		d.escapes = cmp.Or(r.writer.escapes, commonEscapes)
	}
	if r.Quote == "none" || r.Quote == "" && (separator == "\x01" || d.escapes.bare && separator == "\t") { // as Hive and PostgreSQL write
		d.quote = 0
	}
	if r.NullMarker != "empty" {
		d.null = r.NullMarker
	}
	if r.given.NullMarker == "" {
		d.otherNull = r.writer.otherNull
	}
	switch {
	case r.framed, r.LineEnd == "" && r.writer.systemLineEnd && strings.Contains(sample.data, "\r\n"):
		d.end = "crlf"
	case r.LineEnd == "" && r.writer.systemLineEnd:
		d.end = "lf"
	case r.LineEnd != "any":
		d.end = r.LineEnd
	}
	return d
}

// sample gives the first records, as far as they can be read.
func (r *Reader) sample(d dialect, start window) (found []record) {
	for scanner := newRecords(d, window{data: start.data}); len(found) < sampleRecords; {
		next, err := scanner.next()
		if err != nil || start.from != nil && len(scanner.data) == 0 {
			break
		}
		if r.SkipLines == nil || next.line > *r.SkipLines {
			next.cells = slices.Clone(next.cells) // the window itself stays
			found = append(found, next)
		}
	}
	return found
}

func (r *Reader) try(d dialect, sample window) candidate {
	c, widths := candidate{dialect: d, table: r.sample(d, sample)}, map[int]int{}
	c.table = slices.DeleteFunc(c.table, r.endsData)
	if r.writer.report {
		c.table = slices.DeleteFunc(c.table, func(line record) bool {
			return line.blank() || rowCount.MatchString(line.text) || toolMessage.MatchString(line.text)
		})
	}
	for _, row := range c.table {
		if row.blank() {
			continue
		}
		width := len(row.cells)
		widths[width]++
		// Of two widths that are as common, the wider is the table's and the other a title's.
		if cmp.Or(widths[width]-widths[c.width], width-c.width) > 0 {
			c.width = width
		}
	}
	if r.Writer != "" && len(c.table) > 0 { // a tool's blank line is a row of one column
		c.width = max(c.width, 1)
	}
	if r.Header == "true" || r.Header == "" && r.Writer == "" {
		r.dropTitles(&c)
	}
	c.agreeing = count(c.table, func(row record) bool { return len(row.cells) == c.width })
	return c
}

func isData(c cell) bool {
	text := strings.TrimSpace(c.text)
	_, plain := spelling.Style{}.Number(text)
	_, continental := spelling.Style{Mark: ','}.Number(text)
	_, moment := spelling.ReadMoment(text)
	return plain || continental || moment
}

func hasData(line record) bool { return slices.ContainsFunc(line.cells, isData) }

// hasSecondHeader reports a first row of words only, above a column of nothing but numbers or dates.
func (c candidate) hasSecondHeader() bool {
	const leastRows = 4
	for len(c.table) > 0 && len(c.table[len(c.table)-1].cells) > 1 && c.table[len(c.table)-1].empty() {
		c.table = c.table[:len(c.table)-1]
	}
	if len(c.table) < leastRows || c.width < 2 || hasData(c.table[1]) {
		return false
	}
	for i, word := range c.table[1].cells {
		if !slices.ContainsFunc(c.table[2:], func(row record) bool { return i >= len(row.cells) || !isData(row.cells[i]) }) &&
			strings.TrimSpace(word.text) != "" && !word.null && !mayMeanNull(word.text) {
			return true
		}
	}
	return false
}

// provenLayout is findLayout for a file whose columns nobody knows. Others gives the openings of the table's other files.
func (r *Reader) provenLayout(sample window, others func() []Opening) (l layout, err error) {
	switch {
	case r.writer.report:
		l, err = r.ruledLayout(sample)
	case !r.writer.framed && isFramed(sample.data):
		err = errors.New("each of its records follows its length, as Teradata writes them; set DUALRUN_WRITER=teradata")
	case r.Writer == "":
		err = r.doubtRule(sample)
	}
	if err != nil || l.names != nil {
		return l, err
	}
	c, err := r.choose(sample)
	if err == nil {
		err = r.doubtSeparator(c, sample)
	}
	if err == nil {
		l, err = r.findLayout(c, sample)
	}
	if err == nil && l.header {
		err = r.confirmHeader(c, others)
	}
	if r.writer.report {
		l.page = new(page)
		if l.header {
			l.page.heading = strings.Clone(trimmed(c.table[0].text))
		}
	}
	return l, err
}

// findLayout gives a layout without names if the file has no records.
func (r *Reader) findLayout(c candidate, sample window) (l layout, err error) {
	l = layout{dialect: c.dialect, firstLine: 1}
	if r.SkipLines != nil {
		l.firstLine += *r.SkipLines
	}
	if len(c.table) == 0 {
		return l, nil
	}
	first := c.table[0]
	if strings.Contains(first.text, "\x00") && !r.writer.keepsNUL && r.Header != "false" {
		return l, r.nulError(&first)
	}
	if l.header, err = r.isHeader(c); err != nil {
		return l, err
	} else if !l.header {
		l.names, err = r.namesByPosition(c.width)
		return l, err
	}
	// Otherwise a file of one column, whose values hold the separator, would lose its header and its first row.
	if at := slices.IndexFunc(c.above, func(line record) bool { return line.filled() > 0 }); at >= 0 &&
		!slices.ContainsFunc(c.table[1:], hasData) && c.above[len(c.above)-1].filled() > 0 && len(c.above[at].cells) < c.width {
		return l, fmt.Errorf("line %d could be a title or the header; set DUALRUN_SKIP_LINES=%d if line %d is the header, else DUALRUN_SEPARATOR", c.above[at].line, first.line-1, first.line)
	}
	if line := c.titleInDoubt(); line > 0 && r.declaredIn(first) == 0 {
		return l, fmt.Errorf("line %d could be a title or the header; set DUALRUN_SKIP_LINES to the number of lines above the header", line)
	}
	if r.Header == "" && r.SkipLines == nil && c.hasSecondHeader() {
		return l, fmt.Errorf("line %d looks like a second header, or units; set DUALRUN_SKIP_LINES=%d if it is the header, DUALRUN_HEADER=true if it is data, or remove it", c.table[1].line, c.table[1].line-1)
	}
	l.headerLine = first.line
	l.firstLine, l.titled = first.line+1, len(c.above) > 0 && len(c.above[0].cells) > 1 && c.above[0].filled() > 0
	if l.dialect = r.refine(c.dialect, first); l.dialect != c.dialect {
		c = r.try(l.dialect, sample)
		if at := slices.IndexFunc(c.table, func(line record) bool { return line.line == first.line }); at >= 0 {
			first = c.table[at]
		}
	}
	for _, name := range first.cells {
		l.names = append(l.names, strings.Clone(strings.TrimSpace(name.text)))
	}
	if len(l.names) == c.width-1 && c.agreeing > 1 { // rows that end in a separator
		l.names = append(l.names, trailing)
	}
	return l, nil
}

// refine learns from a header whose names all follow a space, or all stand in single quotes.
func (r *Reader) refine(d dialect, header record) dialect {
	allBare := func(cells []cell, is func(string) bool) bool {
		return len(cells) > 0 && all(cells, func(c cell) bool { return !c.quoted && is(c.text) })
	}
	d.spaced = allBare(header.cells[1:], func(name string) bool { return strings.HasPrefix(name, " ") })
	d.spaced = d.spaced && r.Writer == ""
	if r.Quote == "" && allBare(header.cells, inSingleQuotes.MatchString) {
		d.quote = '\''
	}
	return d
}

var inSingleQuotes = regexp.MustCompile(`^ ?'.*'$`)

// trailing names a cell that the header lacks, and that must be empty.
const trailing = "\x00"

func (r *Reader) namesByPosition(width int) (names []string, err error) {
	if r.Declared == nil {
		for i := range width {
			names = append(names, unnamed(i))
		}
		return names, nil
	}
	for _, field := range r.Declared.Fields {
		names = append(names, field.Name)
	}
	if width == len(names)+1 && r.Writer == "" {
		return append(names, trailing), nil
	} else if width != len(names) && width > 0 {
		return nil, fmt.Errorf("it has no header and %d fields, but the table has %d columns; check DUALRUN_SEPARATOR and DUALRUN_SCHEMA", width, len(names))
	}
	return names, nil
}

func unnamed(position int) string { return "column_" + strconv.Itoa(position+1) }

// columnNames gives each cell a name that no other has.
func (l *layout) columnNames() (names []string) {
	taken := map[string]int{}
	for i, name := range l.names {
		name = cmp.Or(name, unnamed(i))
		for base := name; taken[name] > 0; name = fmt.Sprintf("%s_%d", base, taken[base]) {
			taken[base]++
		}
		names, taken[name] = append(names, name), 1
	}
	return names
}
