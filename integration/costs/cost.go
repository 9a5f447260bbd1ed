// Package costs counts what each stage asks of BigQuery and Cloud Storage, as the stand-ins see it.
// A test holds the counts down, and the benchmark shows them at size.
package costs

import (
	"strings"

	"github.com/dualrun/dualrun/integration/standin/control"
)

// Cost is one run of a stage. But for its seconds, it is the same on every machine.
type Cost struct {
	Step string
	Jobs int
	// Calls are BigQuery's other requests: metadata, polls and results.
	Calls int
	// Writes and Lists are Cloud Storage's dear requests, Reads its cheap ones, and Deletes are free.
	Writes, Lists, Reads, Deletes int

	Scanned, Billed, Loaded int64 // bytes
	Seconds                 float64
}

func costOf(jobs []control.Job, requests []control.Request) (c Cost) {
	for _, job := range jobs {
		c.Scanned, c.Billed, c.Loaded = c.Scanned+job.Processed, c.Billed+job.Billed, c.Loaded+job.Loaded
	}
	c.Jobs, c.Calls = len(jobs), -len(jobs) // each was a request too
	for _, request := range requests {
		switch method, path, _ := strings.Cut(request.Line, " "); {
		case strings.HasPrefix(path, "/bigquery/"):
			c.Calls++
		case renewsLease(request): // these go by the clock
		case method == "DELETE":
			c.Deletes++
		case method != "GET":
			c.Writes++
		case strings.HasSuffix(path, "/o"):
			c.Lists++
		default:
			c.Reads++
		}
	}
	return c
}

func renewsLease(request control.Request) bool {
	return strings.Contains(request.Query.Get("name"), "leases/") && request.Query.Get("ifGenerationMatch") != "0"
}
