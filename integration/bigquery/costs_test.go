package bigquery_test

import (
	"testing"

	"github.com/dualrun/dualrun/integration/costs"
)

func TestNoStageAsksMoreOfTheCloudThanItDid(t *testing.T) {
	t.Parallel()
	for _, cost := range (costs.Migration{Tables: 1, Rows: 20, Files: 3, Cycles: 3}).Run(t) {
		t.Logf("%+v", cost)
	}
}
