package mysql

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADayThatNoCalendarHasIsNoNumber(t *testing.T) {
	for text, want := range map[string]int64{"1970-01-02": 1, "2024-02-29": 19782, "0000-00-00": noNumber, "0000-01-01": noNumber, "2024-05-00": noNumber, "2023-02-31": noNumber} {
		require.Equal(t, want, parseDay([]byte(text)), text)
	}
}
