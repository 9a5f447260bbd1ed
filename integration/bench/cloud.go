package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/dualrun/dualrun/integration/costs"
)

func init() { sections["cloud"] = scripted(benchCloud) }

// benchCloud counts against the stand-ins. Its seconds include BigQuery's stand-in, which says nothing of BigQuery.
func benchCloud(t testing.TB) {
	const latency, cycles = 20 * time.Millisecond, 60
	for _, m := range []costs.Migration{
		{Tables: 1, Rows: *rows / 50, Files: 2000, Cycles: cycles, Latency: latency},
		{Tables: 50, Rows: 20, Files: 10, Cycles: cycles, Latency: latency},
	} {
		fmt.Printf("%d tables of %d rows and %d files; a long history has %d cycles; %s for each storage request\n", m.Tables, m.Rows, m.Files, m.Cycles, m.Latency)
		fmt.Printf("  %-58s %5s %6s %10s %7s %6s %7s %7s %8s\n", "for each table", "jobs", "calls", "kB scanned", "writes", "lists", "reads", "deletes", "s in all")
		each := func(count int) float64 { return float64(count) / float64(m.Tables) }
		for _, c := range m.Run(t) {
			fmt.Printf("  %-58s %5.1f %6.1f %10.1f %7.1f %6.1f %7.1f %7.1f %8.2f\n",
				c.Step, each(c.Jobs), each(c.Calls), each(int(c.Scanned))/1000, each(c.Writes), each(c.Lists), each(c.Reads), each(c.Deletes), c.Seconds)
		}
	}
}
