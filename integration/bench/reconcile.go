package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dualrun/dualrun/integration/harness"
)

func init() { sections["reconcile"] = benchReconcile }

// What a careful engineer would write by hand: one text for a row in both engines, and a sum of MD5s by day.
const (
	rowText = `concat_ws('|', sale_id, sale_date, store_id, coalesce(customer_id::text, '~'), sku, quantity, net_amount,
		coalesce(tax_rate::text, '~'), status, is_online::int, coalesce(note, '~'), %s)`
	postgresByHand = `SELECT sale_date, count(*), sum(('x' || left(md5(` + rowText + `), 15))::bit(60)::bigint) FROM sales GROUP BY 1`
	postgresMicros = "(extract(epoch FROM updated_at) * 1000000)::bigint"
	duckDBByHand   = `SELECT sale_date, count(*), sum(('0x' || left(md5(` + rowText + `), 15))::BIGINT) FROM raw_public.sales GROUP BY 1`
)

func benchReconcile(folder string) error {
	server, err := salesServer()
	if err != nil {
		return err
	}
	psql, err := harness.PostgresProgram("psql")
	if err != nil {
		return err
	}
	source := server.URL("postgres").String()
	// Each has a warehouse of its own, so that they can take turns.
	equal, scattered, allOver := filepath.Join(folder, "equal"), filepath.Join(folder, "scattered"), filepath.Join(folder, "all")
	err = cmp.Or(
		loadThen(equal, source, "SELECT 1"),
		loadThen(scattered, source, "UPDATE raw_public.sales"+scatter()),
		loadThen(allOver, source, "UPDATE raw_public.sales SET updated_at = updated_at + INTERVAL 1 HOUR"),
	)
	if err != nil {
		return err
	}
	differing := func(folder string, changed int) func() (sample, error) {
		return func() (sample, error) { return naming(dualrun(folder, "reconcile", "--source", source), changed) }
	}
	medians, err := race(
		contender{"reconcile, equal, PostgreSQL to embedded", func() (sample, error) {
			return measure(dualrun(equal, "reconcile", "--source", source), 0, nil)
		}},
		contender{"hand-written MD5 sums in PostgreSQL, then in DuckDB", func() (sample, error) {
			first, err := measure(exec.Command(psql, "-X", "-d", source, "-c", fmt.Sprintf(postgresByHand, postgresMicros)), 0, nil)
			if err != nil {
				return first, err
			}
			second, err := measure(dualrun(equal, "sql", fmt.Sprintf(duckDBByHand, "epoch_us(updated_at)")), 0, nil)
			return first.then(second), err
		}},
		contender{"reconcile, 1,000 scattered differences, rows named", differing(scattered, differences)},
		contender{"reconcile, every row differs, causes named", differing(allOver, *rows)},
	)
	if err != nil {
		return err
	}
	expect("equal, against the hand-written sums", medians[0], medians[1], 1.3)
	expect("differences, against our own equal run", medians[2], medians[0], 1/2.5)
	expect("every row, against our own equal run", medians[3], medians[0], 1.0/5)
	return nil
}

// loadThen loads the sales table into a new folder's warehouse, and runs a statement there.
func loadThen(folder, source, statement string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	if _, _, err := loadAfresh(folder, source); err != nil {
		return err
	}
	_, err := measure(dualrun(folder, "sql", statement), 0, nil)
	return err
}

const differences = 1000

func scatter() string {
	return fmt.Sprintf(" SET net_amount = net_amount + 0.01 WHERE sale_id %% %d = 7", max(*rows/differences, 8))
}

// naming measures a comparison that must find so many changed rows.
func naming(command *exec.Cmd, changed int) (sample, error) {
	s, err := measure(command, 3, nil)
	if err == nil && !strings.Contains(s.stdout, fmt.Sprintf(`"missing":0,"extra":0,"changed":%d,`, changed)) {
		err = fmt.Errorf("expected %d changed rows, but got %s", changed, s.stdout)
	}
	return s, err
}
