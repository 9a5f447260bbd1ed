package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { sections["files"] = benchFiles }

// fileFormat is a format, and how DuckDB reads it. Neither DuckDB as it is embedded nor PyArrow reads Avro.
type fileFormat struct{ name, ending, reader string }

var fileFormats = []fileFormat{{"CSV", "csv", "read_csv"}, {"JSON Lines", "json", "read_json"}, {"Avro", "avro", ""}}

// salesFiles is the sales table in the folder in/sales of its own folder.
type salesFiles struct {
	fileFormat
	folder      string
	rows, files int
}

func benchFiles(folder string) error {
	const smallRows = 1000
	large := *rows / 5
	for _, size := range [][2]int{{smallRows, 1}, {large, 1}, {large / 2, large / 2 / rowsPerFile}} {
		for _, format := range fileFormats {
			s := salesFiles{format, filepath.Join(folder, "sales"), size[0], size[1]}
			fmt.Printf("\n%s, %d rows in %d files\n", s.name, s.rows, s.files)
			if err := s.write(); err != nil {
				return err
			}
			if err := cmp.Or(s.race(s.rows > smallRows), os.RemoveAll(s.folder)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s salesFiles) write() error {
	input := filepath.Join(s.folder, "in", "sales")
	if err := os.MkdirAll(input, 0o700); err != nil {
		return err
	}
	query, whole := "SELECT *", "all."+s.ending
	if s.ending == "avro" {
		query, whole = avroSales, "all.json"
	}
	statements := fmt.Sprintf("SET TimeZone = 'UTC'; %s%d) t(i))) TO 'all.parquet'; COPY (%s FROM 'all.parquet') TO '%s'", salesParquet, s.rows, query, whole)
	if _, err := s.sql("baseline", statements)(); err != nil {
		return err
	}
	return deal(filepath.Join(s.folder, whole), input, s.ending, s.rows/s.files)
}

func (s salesFiles) sql(database, statement string) func() (sample, error) {
	return func() (sample, error) {
		return measure(dualrun(s.folder, "sql", "--target", "duckdb://"+filepath.Join(s.folder, database+".duckdb"), statement), 0, nil)
	}
}

// after removes what an earlier run wrote.
func (s salesFiles) after(written string, run func() (sample, error)) func() (sample, error) {
	return func() (sample, error) {
		if err := os.RemoveAll(filepath.Join(s.folder, written)); err != nil {
			return sample{}, err
		}
		return run()
	}
}

// race holds only large inputs to their baselines; small ones show what a start costs.
func (s salesFiles) race(large bool) error {
	run := func(arguments ...string) func() (sample, error) {
		return func() (sample, error) { return measure(dualrun(s.folder, arguments...), 0, nil) }
	}
	ours := []contender{
		{"load-history up to staged", func() (sample, error) {
			staged, whole, err := loadAfresh(s.folder, "in")
			if !large && whole.seconds > 0 {
				return whole, nil // too soon over to see it staged
			}
			return staged, err
		}},
		{"load-history whole, verified", func() (sample, error) { // by itself, since watching it takes processor time that its baseline keeps
			if err := planAfresh(s.folder, "in"); err != nil {
				return sample{}, err
			}
			return run("load-history", "--source", "in")()
		}},
		{"reconcile", run("reconcile", "--source", "in")},
		{"compact-small-files", s.after("out", run("compact-small-files", "--input", "in", "--output", "out"))},
	}
	if s.reader == "" {
		_, err := race(ours...)
		return err
	}
	from := s.reader + "('in/sales/*')"
	sums := strings.Replace(fmt.Sprintf(duckDBByHand, "epoch_us(updated_at::TIMESTAMPTZ)"), "raw_public.sales", "%s", 1)
	compete, floors := race, manyFileFloors
	if large && s.files == 1 {
		compete, floors = closeRace, oneFileFloors
	}
	medians, err := compete(append(ours,
		contender{"DuckDB COPY to Parquet", s.sql("baseline", "COPY (FROM "+from+") TO 'baseline.parquet'")},
		contender{"DuckDB CREATE TABLE, unverified", s.after("loaded.duckdb", s.sql("loaded", "CREATE TABLE sales AS FROM "+from))},
		contender{"DuckDB, MD5 sums by hand of the files and of the table", s.sql("loaded", fmt.Sprintf("("+sums+") EXCEPT ("+sums+")", from, "sales"))},
		contender{"DuckDB COPY to Parquet with file names, order not kept", s.sql("baseline",
			"SET preserve_insertion_order = false; COPY (FROM "+s.reader+"('in/sales/*', filename = true)) TO 'baseline.parquet'")},
	)...)
	if err != nil || !large {
		return err
	}
	for i, c := range ours {
		expect(c.name+", against DuckDB", medians[i], medians[len(ours)+i], floors[i])
	}
	return nil
}

// DuckDB guesses types from a sample. We hold them to every value, and a load also hashes each row and reads it back.
var (
	oneFileFloors  = []float64{0.6, 0.8, 0.7, 0.7}
	manyFileFloors = []float64{0.6, 0.55, 0.7, 0.7}
)
