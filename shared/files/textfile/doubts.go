package textfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dualrun/dualrun/shared/value/spelling"
)

// sign is something that a row can show of how its file was written. It takes several to make a doubt.
type sign int

const (
	// A row ends so, after a field without quotes.
	endsInLF sign = iota
	endsInCRLF
	endsInCR
	// Its last value ends in CR, or does not, where only LF ends a row.
	valueEndsInCR
	valueEndsOtherwise
	doubledBackslash
	loneBackslash
	bareBackslash
	quotedField
	signCount
)

// signs has the first line that showed each, or zero.
type signs [signCount]int

func (s *signs) note(shown sign, line int) {
	if s[shown] == 0 {
		s[shown] = line
	}
}

func (s *signs) join(later *signs, linesBefore int) {
	for i := range s {
		s[i] = spelling.FirstLine(s[i], later[i], linesBefore)
	}
}

var likelyEscaped = regexp.MustCompile(`\\[\\tnr]`)

// checkRow refuses a row that is not what it seems, and notes what only the whole file can settle.
func (r *Reader) checkRow(row *record, l *layout, seen *signs) error {
	// Where files were joined, the later one's byte order mark has become a character of its header.
	isName := func(c cell, name string) bool { return strings.TrimSpace(strings.TrimPrefix(c.text, "\ufeff")) == name }
	if l.header && len(row.cells) > 1 && r.Header == "" && slices.EqualFunc(row.cells, l.names, isName) {
		return fmt.Errorf("line %d repeats the header, as in a report or where files were joined; set DUALRUN_WRITER to sqlplus or sqlcmd if one wrote it, DUALRUN_HEADER=true if it is data, or remove it", row.line)
	}
	if !r.writer.keepsNUL && strings.IndexByte(row.text, 0) >= 0 && slices.ContainsFunc(row.cells, hasBareNUL) {
		return r.nulError(row)
	}
	seen.noteEnd(row, l)
	if r.Writer == "" && r.Escape == "backslash" && slices.ContainsFunc(row.cells, func(c cell) bool { return c.quoted }) {
		seen.note(quotedField, row.line)
	}
	if strings.IndexByte(row.text, '\\') < 0 {
		return nil
	}
	return r.checkBackslashes(row, l, seen)
}

func hasBareNUL(c cell) bool { return !c.quoted && !c.escaped && strings.Contains(c.text, "\x00") }

func (r *Reader) nulError(row *record) error {
	switch {
	case r.writer.framed:
		return fmt.Errorf("line %d has a NUL, as a binary field has; export each row as one VARCHAR, in MODE RECORD", row.line)
	case r.Encoding == "" && looksLikeUTF16(row.text):
		return r.encodingError(r.text, row.line)
	}
	return fmt.Errorf("line %d has a NUL, which bcp writes for an empty string; set DUALRUN_WRITER to bcp, or to the tool that wrote it as a character", row.line)
}

var spacedByNULs = regexp.MustCompile(`^\x00?(?:[^\x00]\x00){2}|^\x00?[^\x00]\x00$`)

func looksLikeUTF16(line string) bool { return spacedByNULs.MatchString(line) }

func (s *signs) noteEnd(row *record, l *layout) {
	switch {
	case l.end == "lf" && strings.HasSuffix(row.text, "\r"):
		s.note(valueEndsInCR, row.line)
	case l.end == "lf":
		s.note(valueEndsOtherwise, row.line)
	case row.cells[len(row.cells)-1].quoted:
	case row.end == "\n", row.end == "" && strings.HasSuffix(row.text, "\n"):
		s.note(endsInLF, row.line)
	case row.end == "\r\n":
		s.note(endsInCRLF, row.line)
	case row.end == "\r":
		s.note(endsInCR, row.line)
	}
}

func (r *Reader) checkBackslashes(row *record, l *layout, seen *signs) error {
	if row.text == postgresEndOfData && r.Writer == "" && r.Escape != "none" {
		return fmt.Errorf("line %d could be a value or PostgreSQL's end of the rows; set DUALRUN_WRITER=postgres, or DUALRUN_ESCAPE=none if it is a value", row.line)
	}
	mayEscape := l.separator == "\t" || l.separator == "|" || l.null == `\N` || r.Writer == "postgres"
	for _, c := range row.cells {
		switch {
		case c.null:
		case c.odd && !r.writer.escapes.numeric:
			return fmt.Errorf("line %d has a backslash that escapes nothing known; set DUALRUN_WRITER to the tool that wrote it, such as spark, or DUALRUN_ESCAPE=none", row.line)
		case c.escaped && !c.quoted:
			seen.note(bareBackslash, row.line)
		case r.Escape != "":
		case mayEscape && !c.quoted && (likelyEscaped.MatchString(c.text) || r.Writer != "" && strings.HasSuffix(c.text, `\`)):
			return fmt.Errorf("line %d has a backslash that could be an escape or text; set DUALRUN_ESCAPE to backslash or none, or DUALRUN_WRITER to the tool that wrote it, such as postgres or mysql", row.line)
		case strings.Contains(strings.ReplaceAll(c.text, `\\`, ""), `\`), c.quoted && strings.Contains(c.text, `"`):
			seen.note(loneBackslash, row.line)
		case strings.Contains(c.text, `\\`):
			seen.note(doubledBackslash, row.line)
		}
	}
	return nil
}

// doubt gives what the signs of a whole file leave open. A line end can only be part of a last value that is text.
func (r *Reader) doubt(seen *signs, endsInText bool) error {
	ends := slices.DeleteFunc([]int{seen[endsInLF], seen[endsInCRLF], seen[endsInCR]}, func(line int) bool { return line == 0 })
	switch {
	case r.LineEnd == "" && len(ends) > 1 && (endsInText || seen[endsInCR] > 0):
		return fmt.Errorf("line %d ends in another way than the rows before it, so a value may hold a line end; set DUALRUN_LINE_END to lf or crlf, to any if each ends a row, or DUALRUN_WRITER to the tool that wrote it, such as mysql or bcp", slices.Max(ends))
	case r.given.LineEnd == "" && seen[valueEndsInCR] > 0 && seen[valueEndsOtherwise] == 0:
		return errors.New("every row ends in CR LF, where its writer ends them in LF; set DUALRUN_LINE_END to crlf, or to lf if the CR is part of the last value")
	case seen[doubledBackslash] > 0 && seen[loneBackslash] == 0:
		return fmt.Errorf("line %d has two backslashes that could stand for one; set DUALRUN_WRITER to the tool that wrote it, such as spark or snowflake, or DUALRUN_ESCAPE=none", seen[doubledBackslash])
	case seen[bareBackslash] > 0 && seen[quotedField] > 0:
		return fmt.Errorf("line %d has a backslash outside quotes, where it is text to Spark and an escape to others; set DUALRUN_WRITER to the tool that wrote it, such as spark or mysql", seen[bareBackslash])
	}
	return nil
}
