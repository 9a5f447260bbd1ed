package events

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fastjson"
	"pgregory.net/rapid"

	"github.com/dualrun/dualrun/shared/base/seeded"
)

// shown is all that a reader can get from a document: its text, and then each value's type and content.
func shown(value *fastjson.Value) string {
	text := string(value.MarshalTo(nil))
	text += fmt.Sprintf("<%s %q>", value.Type(), value.GetStringBytes())
	for _, element := range value.GetArray() {
		text += shown(element)
	}
	value.GetObject().Visit(func(name []byte, member *fastjson.Value) { text += string(name) + shown(member) })
	return text
}

func parsesAsTheLibraryDoes(t require.TestingT, lines []string) {
	var p parser
	for _, line := range lines {
		text := []byte(line)
		got, err := p.parse(text)
		clear(text) // as the next line overwrites it
		want, wantErr := fastjson.Parse(line)
		require.Equal(t, wantErr == nil, err == nil, line)
		if err == nil {
			require.Equal(t, shown(want), shown(got.Value), line)
		}
	}
	require.Equal(t, "null true false", fmt.Sprint(noValue, trueValue, falseValue))
}

var (
	skeletons = []string{`{"a":%s,"b":{"c":%s},"d":[%s]}`, `{"a": %s, "b": {"c": %s}, "d": [%s] }`, `{"a":%s,"a":%s,"\u0062":%s}`, `{"a":%s,"b":[%s,%s]}`}
	scalars   = []string{
		`null`, `true`, `false`, `1`, `2`, `12`, `-1`, `1.50`, `1e10`, `""`, `"1"`, `"12"`, `"ab"`, `"é"`, `"null"`, `"a\"b"`, `"a\\"`, `"\n"`, `"\u00e9"`, `"}"`, `"\":"`, "\"\xff\"",
		"\"\t\"", `01`, `1-2`, `NaN`, `{}`, `[1]`, `1,2`, `nul`, `"`, ``,
	}
)

func TestAnEventParsesAsTheLibraryHasItWhateverCameBefore(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		scalar, shapes := rapid.SampledFrom(scalars), rapid.SliceOfN(rapid.SampledFrom(skeletons), 1, 2).Draw(t, "shapes")
		line := rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf(rapid.SampledFrom(shapes).Draw(t, "shape"), scalar.Draw(t, "first"), scalar.Draw(t, "second"), scalar.Draw(t, "third"))
		})
		parsesAsTheLibraryDoes(t, rapid.SliceOfN(line, 30, 30).Draw(t, "lines"))
	})
}

func TestEveryScalarMayFollowEveryOther(t *testing.T) {
	for _, first := range scalars {
		for _, second := range scalars {
			parsesAsTheLibraryDoes(t, []string{`{"a":0}`, `{"a":` + first + `}`, `{"a":` + second + `}`, `{"a":` + first + `}`})
		}
	}
}

func TestEventsOfAFewShapesShareTheirDocumentsAndEverNewOnesAreLeftToTheLibrary(t *testing.T) {
	var p parser
	documents := map[*fastjson.Value]bool{}
	for i := range 1000 {
		parsed, err := p.parse(fmt.Appendf(nil, `{"shape%d":%d}`, i%mostPatterns, i))
		require.NoError(t, err)
		if i >= mostPatterns {
			documents[parsed.Value] = true
		}
	}
	require.Len(t, documents, mostPatterns)
	require.Zero(t, p.resting)
	for i := range 20 {
		_, err := p.parse(fmt.Appendf(nil, `{"other%d":0}`, i))
		require.NoError(t, err)
	}
	require.Positive(t, p.resting)
}

func FuzzPatterns(f *testing.F) {
	for i, skeleton := range skeletons {
		f.Add(strings.Repeat(fmt.Sprintf(skeleton, scalars[i], scalars[5+i], scalars[12+i])+"\n"+fmt.Sprintf(skeleton, scalars[9+i], scalars[3+i], scalars[15+i])+"\n", 2))
	}
	f.Fuzz(func(t *testing.T, file string) {
		const longest = 2000 // shown takes the square of the depth
		parsesAsTheLibraryDoes(t, strings.Split(file[:min(len(file), longest)], "\n"))
	})
}
