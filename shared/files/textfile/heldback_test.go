package textfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/shared/files/column"
)

func TestRowsThatAreHeldBackOutliveTheirWindow(t *testing.T) {
	n := newTally()
	delimited, objects := []string{"id,amount,note"}, []string{}
	for id, size := 0, 0; size < 3*windowBytes; id++ {
		amount := pick(n, []string{"null", fmt.Sprint(n.IntN(1000), ".5"), fmt.Sprint(n.IntN(9), ".5E+01")})
		note := fmt.Sprint("n", id, strings.Repeat(pick(n, []string{"é", "x", "\t"}), n.IntN(90)), ".")
		delimited = append(delimited, fmt.Sprint(id, ",", strings.TrimSuffix(amount, "null"), ",", note))
		objects = append(objects, fmt.Sprintf(`{"id":%d,"amount":%s,"note":%q}`, id, amount, note))
		size += len(note)
	}
	decoded := requireAsDecoded(t, strings.Join(objects, "\n"), 0)
	require.Len(t, decoded.rows, len(objects))
	read, _ := readAll(Options{}, strings.Join(delimited, "\n"), false, 0)
	require.Equal(t, decoded.rows, read.rows, read.err)
}

func TestAValueThatIsHeldBackIsRefusedByItsOwnLine(t *testing.T) {
	for isJSON, lines := range map[bool][4]string{
		false: {"a,b\n", "x,1\n", "x,\n", "x,one\n"},
		true:  {`{"a":"x","b":0}` + "\n", `{"a":"x","b":1}` + "\n", `{"a":"x","b":null}` + "\n", `{"a":"x","b":"one"}` + "\n"},
	} {
		for _, pairs := range []int{2, column.TextRows, windowBytes / 7} {
			r, _ := NewReader(Options{})
			before := lines[0] + strings.Repeat(lines[1]+lines[2], pairs)
			shape, err := describeText(r, before, isJSON, nil)
			require.NoError(t, err)
			table := shape.Table.Settled()
			err = r.Read(strings.NewReader(before+lines[3]+before[len(lines[0]):]), column.Piece{}, shape, table, new(outcome).keepRows(table))
			require.ErrorContains(t, err, "not exactly INT64")
			require.Regexp(t, fmt.Sprintf(`^line %d: column "b"`, 2*pairs+2), err.Error())
		}
	}
}
