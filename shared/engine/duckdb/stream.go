package duckdb

import (
	"cmp"
	"context"
	"errors"
	"sync"

	native "github.com/duckdb/duckdb-go-bindings"
	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/value/batch"
)

// database/sql holds a whole result in memory and boxes every value. Rows are read through DuckDB's
// C interface instead, a chunk at a time.

// share opens the database that the driver has open already, which takes the same options.
func (d *database) share(accessMode string) error {
	if d.path == inMemory {
		return nil
	}
	var config native.Config
	if native.CreateConfig(&config) == native.StateError {
		return errors.New("DuckDB could not start")
	}
	defer native.DestroyConfig(&config)
	for name, value := range options(accessMode) {
		native.SetConfig(config, name, value[0])
	}
	var message string
	if native.GetOrCreateFromCache(driver.GetInstanceCache(), d.path, &d.handle, config, &message) == native.StateError {
		return errors.New(message)
	}
	return nil
}

// stream runs a query, whose columns must have exactly the types that typeName gives the builders'.
// Each builder takes chunks in a goroutine of its own; with one, the rows keep their order.
func (d *database) stream(ctx context.Context, query string, builders ...*batch.Builder) error {
	return d.streamAny(ctx, query, func([]string) []*batch.Builder { return builders })
}

var errNoConnection = errors.New("DuckDB refused a connection")

// connect gives a connection whose statement ends with the context.
func (d *database) connect(ctx context.Context) (conn native.Connection, disconnect func(), err error) {
	if native.Connect(d.handle, &conn) == native.StateError {
		return conn, nil, errNoConnection
	}
	interrupted := make(chan struct{})
	stopWatching := context.AfterFunc(ctx, func() {
		native.Interrupt(conn)
		close(interrupted)
	})
	return conn, func() {
		if !stopWatching() {
			<-interrupted
		}
		native.Disconnect(&conn)
	}, nil
}

// execute runs statements until one fails, which rolls their transaction back. The driver would plan each of them twice,
// and so does stream. Any builders take the rows of the last one, which are all in memory by then.
func (d *database) execute(ctx context.Context, statements string, builders ...*batch.Builder) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, disconnect, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect()
	return executeOn(ctx, conn, statements, builders)
}

func executeOn(ctx context.Context, conn native.Connection, statements string, builders []*batch.Builder) error {
	var result native.Result
	defer native.DestroyResult(&result)
	if native.Query(conn, statements, &result) == native.StateError {
		return cmp.Or[error](ctx.Err(), &driver.Error{Msg: native.ResultError(&result)})
	}
	return drain(ctx, result, builders)
}

// streamAny asks for the builders once the query has been accepted, and its columns' names are known.
func (d *database) streamAny(ctx context.Context, query string, start func(names []string) []*batch.Builder) error {
	defer d.needWorkers()()
	conn, disconnect, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect()

	var statement native.PreparedStatement
	defer native.DestroyPrepare(&statement)
	if native.Prepare(conn, query, &statement) == native.StateError {
		return &driver.Error{Msg: native.PrepareError(statement)}
	}
	names := make([]string, native.PreparedStatementColumnCount(statement))
	for i := range names {
		names[i] = native.PreparedStatementColumnName(statement, native.IdxT(i))
	}
	builders := start(names)
	var result native.Result
	defer native.DestroyResult(&result)
	if native.ExecutePreparedStreaming(statement, &result) != native.StateError {
		if err := drain(ctx, result, builders); err != nil {
			return err
		}
	}
	if message := native.ResultError(&result); message != "" { // also when the chunks ended early
		return cmp.Or[error](ctx.Err(), &driver.Error{Msg: message})
	}
	return ctx.Err()
}

func drain(ctx context.Context, result native.Result, builders []*batch.Builder) error {
	var fetching sync.Mutex
	var ended bool
	fetch := func() (chunk native.DataChunk) {
		fetching.Lock()
		defer fetching.Unlock()
		if !ended {
			chunk = native.FetchChunk(result)
			ended = chunk.Ptr == nil
		}
		return chunk
	}
	group, ctx := parallel.NewGroup(ctx)
	for _, builder := range builders {
		group.Go(func() error {
			for ctx.Err() == nil {
				chunk := fetch()
				if chunk.Ptr == nil {
					return builder.Flush()
				}
				err := appendChunk(builder, chunk)
				native.DestroyDataChunk(&chunk)
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
