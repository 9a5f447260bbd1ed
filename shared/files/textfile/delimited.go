package textfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// begin reads the start of a file.
func (r *Reader) begin(text io.Reader) (window, error) {
	const leastLines = 4
	w := r.window(text)
	for w.from != nil && len(w.data) <= column.MaxRowBytes && strings.Count(w.data, "\n")+strings.Count(w.data, "\r") < leastLines {
		if err := w.extend(); err != nil {
			return w, err
		}
	}
	return w, nil
}

// eachRow goes through the table's rows, each of which has as many cells as the layout has names, and counts the other lines.
func (r *Reader) eachRow(scanner *records, l layout, account *Account, visit func(*record) error) error {
	var end trailer
	if r.skipsLast() {
		end.length = *r.SkipLast
	}
	emptyLine := 0 // the first of those that are skipped if no row follows
	report := &pager{page: l.page, Reader: r, dialect: l.dialect, account: account, columns: len(l.names)}
	var row record
	for ended := false; !ended; {
		var err error
		row, err = scanner.next()
		ended = err == io.EOF //nolint:errorlint // a wrapped one is a file that was cut short
		isRow := false
		if err == nil {
			isRow, err = r.sift(&row, &l, report)
		}
		switch {
		case ended && report.countLine > 0 && end.length > 0: // a report's count of its rows is one of the lines that the user has counted
			row, isRow = end.release(end.length - 1)
		case err != nil && !ended:
			return err
		case isRow && r.mayBeBlank(&row, &l):
			switch {
			case r.BlankRows == "skip", l.titled:
				account.Blank++
			case r.mayBeSpreadsheets(row, &l):
				emptyLine = cmp.Or(emptyLine, row.line)
				account.Empty++
			default:
				return emptyRowError(row.line)
			}
			isRow, end.lastEmpty = false, row.line
		case isRow && end.length > 0:
			row, isRow = end.exchange(row)
		}
		if !isRow {
			continue
		}
		if emptyLine > 0 && emptyLine < row.line {
			return emptyRowError(emptyLine)
		}
		if last := len(l.names) - 1; len(row.cells) != len(l.names) || l.names[last] == trailing && row.cells[last].text != "" {
			return r.widthError(row, &l)
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return cmp.Or(end.finish(len(l.names), account), report.finish())
}

// mayBeBlank reports a row without values, unless the settings make it one of NULLs.
func (r *Reader) mayBeBlank(row *record, l *layout) bool {
	return row.cells[0].text == "" && l.null == "" && r.BlankRows != "keep" && row.empty() && (len(row.cells) > 1 || !row.cells[0].quoted)
}

// mayBeSpreadsheets reports an empty row that is only separators, in a file that nothing marks as a database's.
func (r *Reader) mayBeSpreadsheets(row record, l *layout) bool {
	isBare := len(row.cells) > 1 && !slices.ContainsFunc(row.cells, func(c cell) bool { return c.quoted })
	return isBare && l.header && r.NullMarker == "" && !r.NamesKnown
}

func emptyRowError(line int) error {
	return fmt.Errorf("line %d could be a blank row or a row of NULLs; set DUALRUN_BLANK_ROWS to skip or keep, or DUALRUN_WRITER to the tool that wrote it", line)
}

// sift reports whether a record is a row, and takes its writer's marks from it.
func (r *Reader) sift(row *record, l *layout, report *pager) (isRow bool, err error) {
	if !utf8.ValidString(row.text) && !r.onlyBytesAreNoText(row, l) || r.text.Damaged(row.text) {
		return false, r.encodingError(r.text, row.line)
	}
	if err := r.checkFailure(row); err != nil {
		return false, err
	}
	switch account := report.account; {
	case row.line < l.firstLine && l.header && row.line >= l.headerLine:
		account.Header++
		return false, nil
	case row.line < l.firstLine:
		account.Title++
		return false, nil
	case l.page != nil:
		if isRow, err := report.take(row); !isRow || err != nil {
			return false, err
		}
	case r.endsData(*row), report.countLine > 0 && row.blank():
		report.countLine = cmp.Or(report.countLine, row.line)
		account.Trailer++
		return false, nil
	case report.countLine > 0:
		return false, fmt.Errorf("line %d follows the mark that ends the rows; give each table's rows a file of their own", row.line)
	case len(l.names) == 1 || !row.blank():
	case r.Writer != "" && r.BlankRows != "skip":
		return false, fmt.Errorf("line %d is blank, as where a value ends in a line break; set DUALRUN_BLANK_ROWS=skip if it is not part of one", row.line)
	default:
		account.Blank++
		return false, nil
	}
	if r.Padding == "trim" {
		l.unpad(row.cells)
	}
	if r.writer.empty != "" {
		for i, c := range row.cells {
			if c.text == r.writer.empty {
				row.cells[i].text = ""
			}
		}
	}
	return true, nil
}

func (r *Reader) endsData(line record) bool {
	return r.writer.endOfData != "" && line.text == r.writer.endOfData
}

func (r *Reader) onlyBytesAreNoText(row *record, l *layout) bool {
	if r.Bytes != "raw" || len(row.cells) > len(l.names) {
		return false
	}
	for i, c := range row.cells {
		if utf8.ValidString(c.text) {
			continue
		}
		if declared := r.Declared.Child(l.names[i]); declared == nil || declared.Type.Kind != schema.Bytes {
			return false
		}
	}
	return true
}

func (r *Reader) widthError(row record, l *layout) error {
	width := len(slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return name == trailing }))
	advice := "correct it, or set DUALRUN_SEPARATOR, DUALRUN_QUOTE, DUALRUN_ESCAPE, DUALRUN_SKIP_LINES or DUALRUN_SKIP_LAST"
	switch {
	case r.Writer != "":
		advice = "if a value holds the separator or a line end, export again as the manual recommends; else " + advice
	case row.text == postgresEndOfData:
		advice = "set DUALRUN_WRITER to postgres, whose end of the rows it is, or DUALRUN_SKIP_LAST"
	case rowCount.MatchString(row.text):
		advice = "set DUALRUN_WRITER to sqlcmd or sqlplus, whose count of rows it is, or DUALRUN_SKIP_LAST"
	default:
		advice += orWriter(l.separator)
	}
	return fmt.Errorf("line %d has %d fields where the table has %d; %s", row.line, len(row.cells), width, advice)
}

func (r *Reader) skipsLast() bool { return r.SkipLast != nil && *r.SkipLast > 0 }
