package spelling

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/shared/schema"
)

func TestEveryDayOfTheCalendarAndNoOther(t *testing.T) {
	for year := 1; year <= 9999; year++ {
		for month := range 14 {
			for _, day := range []int{0, 1, 28, 29, 30, 31, 32} {
				date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
				exists := date.Day() == day && int(date.Month()) == month
				if days, ok := daysSince1970(year, month, day); ok != exists || ok && days*86400 != date.Unix() {
					t.Fatalf("%d-%d-%d is %d, %t", year, month, day, days, ok)
				}
			}
		}
	}
}

// With slashes, the same moment goes the long way.
func TestISOMomentsAreReadLikeAnyOthers(t *testing.T) {
	for _, date := range []string{"2024-02-29", "0009-02-03", "2023-02-29", "2024-1x-01"} {
		for _, clock := range []string{"", " 23:59:59", "T00:00:00.5", " 10:00:00,1234560", " 10:00:00.1234567", " 10:00:00.", " 24:00:00", " 10:60:00", " 10:00", " 01:00:00 PM"} {
			for _, zone := range []string{"", "Z", "+00", "+00:00", "-05:30", " UTC", "+1", "x"} {
				text := date + clock + zone
				short, shortOK := ReadMoment(text)
				long, longOK := ReadMoment(strings.Replace(text, "-", "/", 2))
				if require.Equal(t, longOK, shortOK, text); longOK {
					require.Equal(t, long, short, text)
				}
			}
		}
	}
	moment, _ := ReadMoment("1969-12-31 23:59:59.5-01")
	micros, _ := moment.As(schema.Timestamp, Style{})
	require.EqualValues(t, 3599_500_000, micros)
}
