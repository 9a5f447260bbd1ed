package textfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// trailer holds back the rows that the user has counted at a file's end. Empty rows are not
// counted, since a spreadsheet saves another number of those with every file.
type trailer struct {
	length    int
	held      []record
	lastEmpty int // its line
}

// Ending has a letter for each row that was skipped at a file's end. Those of one table's files have to agree.
type Ending string

const labelled, otherWidth, likeARow Ending = "T", "W", "R"

func endingOf(row record, width int) Ending {
	switch {
	case isTotals(&row):
		return labelled
	case len(row.cells) != width:
		return otherWidth
	}
	return likeARow
}

// exchange holds a row, and gives the one that has thereby turned out to be the table's.
func (t *trailer) exchange(row record) (earlier record, isRow bool) {
	t.held = append(t.held, row.clone())
	return t.release(t.length)
}

func (t *trailer) release(kept int) (first record, isRow bool) {
	if len(t.held) <= kept {
		return record{}, false
	}
	first, t.held = t.held[0], t.held[1:]
	return first, true
}

// finish refuses where the user may have counted empty rows, so that rows of the table would go.
func (t *trailer) finish(width int, account *Account) error {
	if len(t.held) > 0 && t.held[0].line < t.lastEmpty && endingOf(t.held[0], width) == likeARow {
		return fmt.Errorf("line %d would be skipped but has no label of totals, and DUALRUN_SKIP_LAST does not count the empty rows below it; "+
			"lower that number if it is a row, or else set DUALRUN_BLANK_ROWS=keep and count them too", t.held[0].line)
	}
	for _, row := range t.held {
		account.Trailer++
		account.Ending += endingOf(row, width)
	}
	return nil
}

// Totals are looked for in so many last rows, since an average, a count or a note may follow them.
const totalsReach = 5

// totalsRow is a row with a label of totals, and its number among the rows, from 1.
type totalsRow struct {
	line   int
	number int64
}

// withinReach keeps those that are near the end of so many rows.
func withinReach(totals []totalsRow, rows int64) []totalsRow {
	return slices.DeleteFunc(totals, func(t totalsRow) bool { return rows-t.number >= totalsReach })
}

// doubtTotals refuses totals among the last rows. The first row is none, since there is nothing above it to add up.
func (r *Reader) doubtTotals(s *seenRows) error {
	totals := slices.DeleteFunc(withinReach(slices.Clone(s.totals), s.rows), func(t totalsRow) bool { return t.number == 1 })
	if len(totals) == 0 {
		return nil
	}
	// Rows between two labels are the table's, so the advice reaches only over the last labels in a row.
	at := len(totals) - 1
	for at > 0 && totals[at-1].number == totals[at].number-1 {
		at--
	}
	line, count := totals[at].line, s.rows-totals[at].number+1
	switch {
	case r.SkipLast == nil && r.Writer == "":
		return fmt.Errorf("line %d could be a row of totals; set DUALRUN_SKIP_LAST to %d if neither it nor any row below it is data, or to 0 if all are", line, count)
	case r.skipsLast() && !strings.Contains(string(s.account.Ending), string(labelled)):
		return fmt.Errorf("line %d could be a row of totals above those that are skipped; set DUALRUN_SKIP_LAST to %d if neither it nor any row below it is data, "+
			"or else remove the trailer and set it to 0", line, count+int64(*r.SkipLast))
	}
	return nil
}

// isTotals looks for the label in the first cell or, where that is left blank, in any.
// A single column has no room for both label and sum, but a count of the rows fits it.
func isTotals(row *record) bool {
	if len(row.cells) == 1 {
		return strings.Contains(row.text, " row") && (rowCount.MatchString(row.text) || psqlCount.MatchString(row.text))
	}
	if strings.TrimSpace(row.cells[0].text) != "" {
		return labelsTotals(row.cells[0])
	}
	return slices.ContainsFunc(row.cells, labelsTotals)
}

var (
	totalsLabel = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt)\b`)
	psqlCount   = regexp.MustCompile(`^\(\d+ rows?\)$`)
)

func labelsTotals(c cell) bool {
	const ending = " total" // as in "Report Total"
	text := strings.TrimSuffix(strings.TrimSpace(c.text), ":")
	if at := len(text) - len(ending); at > 0 && text[at] == ' ' && strings.EqualFold(text[at:], ending) {
		return true
	}
	return len(text) > 2 && strings.IndexByte("TtSsGg", text[0]) >= 0 && strings.IndexByte("OoUuRrEe", text[1]) >= 0 && totalsLabel.MatchString(text)
}
