package textfile

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"
)

var (
	jsonScalars = []string{
		"1", "-20", "0", "-0", "2.50", "1e3", "1E-3", "0.5e+2", "12345678901234567890", "null", "true", "false",
		`"x"`, `""`, `"é}"`, `"a\"b\\"`, `"\u00e9\ud83d\ude00"`, `"2024-01-31"`, `"2024-01-31 10:00:00"`, `"01/02/2024"`, `"13/02/2024"`,
	}
	otherJSON = []string{
		"", "01", "-", "1.", ".5", "+1", "1e", "1e+", "1.e2", "nul", "truer", "NaN", "1 ", "  1", "1,", "1}", "1}{", "\n1", "[1]", "{}", `{"n":1}`,
		`"x`, `"\`, `"\x"`, `"\ud83d"`, `"\ud83d\u0041"`, `"\ude00\ud83d"`, `"\u12"`, "\"\xff\"", "\"\xed\xa0\x80\"", "\"\t\"", "\"\x00\"", `1,"A":2`, `1,"\u0061":2`, `1,"new":2`,
	}
	lineStart = regexp.MustCompile(`(?m)^\{`)
)

// requireAsDecoded reads text as it is, and indented, which leaves every row to the decoder.
func requireAsDecoded(t require.TestingT, text string, pieceBytes int64) outcome {
	decoded, _ := readAll(Options{}, lineStart.ReplaceAllString(text, " {"), true, 0)
	read, _ := readAll(Options{}, text, true, pieceBytes)
	require.Equal(t, decoded, read, text)
	return read
}

func TestFlatRowsGiveWhatTheDecoderDoes(t *testing.T) {
	accepted, refused := 0, 0
	seeded.Check(t, func(t *rapid.T) {
		for range 10 {
			rows := columnsOf(t, jsonScalars)
			if rapid.Bool().Draw(t, "odd") {
				row := rapid.SampledFrom([]int{len(rows) - 1, len(rows) / 2}).Draw(t, "row")
				rows[row][rapid.IntRange(0, 2).Draw(t, "column")] = rapid.SampledFrom(otherJSON).Draw(t, "value")
			}
			space := rapid.SampledFrom([]string{"", " "}).Draw(t, "space")
			end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
			var text string
			for _, row := range rows {
				text += `{"a":` + space + row[0] + "," + space + `"b":` + row[1] + `,"c":` + row[2] + "}" + end
			}
			text = text[:len(text)-rapid.IntRange(0, 3).Draw(t, "cut")]
			if requireAsDecoded(t, text, rapid.Int64Range(0, 90).Draw(t, "bytes")).err == "" {
				accepted++
			} else {
				refused++
			}
		}
	})
	require.Greater(t, min(accepted, refused), 50)
}

func TestFlatRowsWhoseNamesChangeAfterAWhileGiveWhatTheDecoderDoes(t *testing.T) {
	members := []string{`"a":#`, `"b":"x#"`, `"b":"\t#"`, `"c":#.5`, `"c":null`, `"\u0064":#`, `"A":#`, `"n":null`, `"n":{"x":#}`}
	accepted := 0
	seeded.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for _, run := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(members), 1, 3), 1, 5).Draw(t, "runs") {
			for range rapid.IntRange(1, 4).Draw(t, "rows") {
				text.WriteString("{" + strings.ReplaceAll(strings.Join(run, ","), "#", strconv.Itoa(text.Len())) + "}\n")
			}
		}
		if requireAsDecoded(t, text.String(), rapid.Int64Range(0, 90).Draw(t, "bytes")).err == "" {
			accepted++
		}
	})
	require.Greater(t, accepted, 20)
}

func TestFlatRowsGiveWayToTheDecoderInAnyWindow(t *testing.T) {
	const row = `{"a":1,"b":"some text"}` + "\n"
	many := strings.Repeat(row, windowBytes/len(row)+1)
	long := `{"b":"` + strings.Repeat("x", windowBytes) + "\"}\n"
	require.Len(t, requireAsDecoded(t, many+long+row+`{"a":2.5}`, 0).rows, strings.Count(many, "\n")+3)
	require.Contains(t, requireAsDecoded(t, many+`{"a":"x"}`+"\n", 0).err, "holds text")
}

func TestAFailureToReadAfterFlatRowsIsNotTheirEnd(t *testing.T) {
	r, _ := NewReader(Options{})
	cutOff := errors.New("cut off")
	_, err := r.DescribeJSON(io.MultiReader(strings.NewReader("{\"a\":1}\n"), iotest.ErrReader(cutOff)), nil)
	require.ErrorIs(t, err, cutOff)
}

func FuzzFlatRow(f *testing.F) {
	for _, value := range append(otherJSON, jsonScalars...) {
		f.Add(`{"a": 1, "b":` + value + "}")
	}
	f.Fuzz(func(t *testing.T, line string) {
		o := objects{names: new(names)}
		require.True(t, o.splitFlat(`{"a":1,"b":2}`))
		if !o.splitFlat(line) {
			return
		}
		decoder := jsontext.NewDecoder(strings.NewReader(line), jsontext.AllowDuplicateNames(true))
		_, err := decoder.ReadToken()
		require.NoError(t, err)
		for _, token := range o.tokens {
			for _, written := range []string{token.name.written, token.value} {
				value, err := decoder.ReadValue()
				require.NoError(t, err)
				require.Equal(t, string(value), written)
			}
		}
		last, err := decoder.ReadToken()
		require.NoError(t, err)
		require.Equal(t, "}", last.String())
		_, err = decoder.ReadToken()
		require.ErrorIs(t, err, io.EOF)
	})
}

func FuzzJSONRows(f *testing.F) {
	f.Add("{\"a\":1,\"b\":\"2024-01-31\"}\n{\"B\":null, \"c\": true}\r\n{\"a\":2.5,\"d\":[{\"e\":\"\\u00e9\"}]}\n{\"a\":-1e3}\n", uint8(20))
	f.Fuzz(func(t *testing.T, text string, pieceBytes uint8) { requireAsDecoded(t, text, int64(pieceBytes)) })
}
