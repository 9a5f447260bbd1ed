package textfile

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/shared/base/settings"
	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// tally draws files, and counts what became of the guesses at them.
type tally struct {
	*rand.Rand
	confirmed, refuted int
}

func newTally() *tally { return &tally{Rand: rand.New(rand.NewPCG(20, 27))} }

func (n *tally) between(least, most int) int { return least + n.IntN(most-least+1) }

func pick[T any](n *tally, from []T) T { return from[n.IntN(len(from))] }

// check reads text on a guess, in two parts, and holds whatever is confirmed to a reading in two passes.
func (n *tally) check(t *testing.T, options Options, text string, isJSON bool) {
	r, _ := NewReader(options)
	file := divisible(text, int64(n.between(200, 1200)))
	file.MayGuess = true
	shape, err := describeText(r, text, isJSON, file)
	if err != nil || shape.Guess == nil {
		return
	}
	table, guessed := shape.Table.Settled(), outcome{table: shape.Table}
	cut := n.between(1, len(shape.Pieces))
	for _, part := range [][]column.Piece{shape.Pieces[:cut], shape.Pieces[cut:]} {
		if len(part) > 0 && err == nil {
			piece := column.JoinPieces(part)
			err = r.ReadOnGuess(file.Open(piece.Offset, piece.Length), piece, shape.Guess, table, guessed.keepRows(table))
		}
	}
	if err == nil {
		guessed.lines, err = shape.Guess.Confirm()
	}
	if err != nil {
		n.refuted++
		return
	}
	n.confirmed++
	whole, _ := readAll(options, text, isJSON, 0)
	require.Equal(t, whole, guessed, text)
}

func (n *tally) requireBoth(t *testing.T) {
	require.Greater(t, n.confirmed, 100)
	require.Greater(t, n.refuted, 100)
}

// surprising draws rows whose columns keep to a family of values each, but for a few cells that may hold anything.
func (n *tally) surprising(families [][]string) (rows [][3]string) {
	var kin, own [3][]string
	for i := range own {
		kin[i] = pick(n, families)
		own[i] = kin[i][:min(n.between(1, len(kin[i])), n.between(1, len(kin[i])))]
	}
	rows = make([][3]string, pick(n, []int{0, 3 * column.TextRows})+n.between(6, 14)) // the first that are parsed together are always seen
	for row := range rows {
		for i := range own {
			rows[row][i] = pick(n, own[i])
		}
	}
	for range n.between(0, 2) {
		family := pick(n, families)
		row, at := n.between(3, len(rows)-1), n.between(0, 2)
		rows[row][at] = pick(n, []string{pick(n, family), pick(n, kin[at]), pick(n, kin[at]), `"` + own[at][0] + `"`})
	}
	return rows
}

func (n *tally) someDeclared() *column.Field {
	declared := pick(n, []schema.Type{{}, {}, {}, {}, schema.DecimalOf(12, 3), schema.Of(schema.Timestamp), schema.Of(schema.Int64)})
	if declared.Kind == 0 {
		return nil
	}
	return &column.Field{Form: column.Struct, Fields: []*column.Field{{Name: "id", Type: declared}}}
}

func TestAConfirmedGuessAtDelimitedTextIsWhatTwoPassesGive(t *testing.T) {
	families := [][]string{
		{"1", "-20", "", `"7"`, "007", " 5", "9223372036854775808", "1e3"},
		{"2.5", "3", "0.123456789", "0.1234567891", "1,234.5"},
		{"1.234", "12", "2.5", "1,5"},
		{"true", "false", "TRUE", "t", "1"},
		{"t", "f", "t", "f", "true"},
		{"x", "NA", `""`, "Total", "NULL", `\N`, "\"a\n1;2;3\nb\"", `c\\d`, "id"},
		{"2024-01-31", "2024-01-31 00:00:00", "2024-02-30", "20240131", "01/02/2024"},
		{"2024-01-31 10:00:00", "2024-01-31", "2024-01-31T10:00:00Z"},
		{"2024-01-31T10:00:00.5Z", "2024-01-31 10:00:00", "2024-01-31T10:00:00.1234567Z"},
		{"13/02/2024", "01/02/2024", "2024-01-31", "02/13/2024", "01/02/24"},
	}
	n := newTally()
	for range 2000 {
		format := pick(n, []settings.FileFormat{{}, {}, {DecimalMark: "comma"}, {Writer: "postgres", Separator: ";", Header: "true"}})
		end := pick(n, []string{"\n", "\r\n"})
		text := "id;name;city"
		for _, row := range n.surprising(families) {
			text += end + strings.Join(row[:], ";")
		}
		text += pick(n, []string{end, "", end + end, end + ";;" + end, "\r"})
		n.check(t, Options{FileFormat: format, Declared: n.someDeclared()}, text, false)
	}
	n.requireBoth(t)
}

func TestAConfirmedGuessAtJSONIsWhatTwoPassesGive(t *testing.T) {
	families := [][]string{
		{"1", "-20", "null", `"7"`, "1.0", "1e3", "12345678901234567890"},
		{"2.5", "3", "0.1234567891", "1e300", `"2.5"`},
		{"true", "false", `"true"`, "1"},
		{`"x"`, `"\u00e9"`, `""`, "1", "true", "[1]", "{}"},
		{`"2024-01-31"`, `"2024-01-31 00:00:00"`, `" 2024-01-31"`, `"20240131"`, "20240131"},
		{`"2024-01-31T10:00:00Z"`, `"2024-01-31 10:00:00"`, `"2024-01-31"`},
		{`"13/02/2024"`, `"01/02/2024"`, `"02/13/2024"`},
	}
	n := newTally()
	for range 2000 {
		var lines []string
		rows := n.surprising(families)
		for _, row := range rows {
			name := "b"
			if n.IntN(4*len(rows)) == 0 {
				name = pick(n, []string{"B", "d", "c"})
			}
			lines = append(lines, fmt.Sprintf(`{"id": %s, %q: %s,"c":%s}`, row[0], name, row[1], row[2]))
		}
		text := strings.Join(lines, "\n") + pick(n, []string{"\n", "", "\n\n", "\n{"})
		n.check(t, Options{Flat: true, Declared: n.someDeclared()}, text, true)
	}
	n.requireBoth(t)
}

func TestAGuessIsNotConfirmedWithAPieceUnread(t *testing.T) {
	text := "id,name\n" + strings.Repeat("1,x\n", 100)
	r, _ := NewReader(Options{})
	file := divisible(text, 160)
	file.MayGuess = true
	shape, err := describeText(r, text, false, file)
	require.NoError(t, err)
	piece, table := column.JoinPieces(shape.Pieces[:len(shape.Pieces)-1]), shape.Table.Settled()
	require.NoError(t, r.ReadOnGuess(file.Open(0, piece.Length), piece, shape.Guess, table, new(outcome).keepRows(table)))
	_, err = shape.Guess.Confirm()
	require.ErrorIs(t, err, errWrongGuess)
}
