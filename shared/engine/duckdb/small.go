package duckdb

import (
	"context"

	native "github.com/duckdb/duckdb-go-bindings"

	"github.com/dualrun/dualrun/shared/value/batch"
)

// So many connections are kept for small tables.
const keptConnections = 16

// executeSmall is execute for one statement that goes through one small table, and is too short to interrupt.
// To connect and to optimize it would take a sixth of its time.
func (d *database) executeSmall(ctx context.Context, statement string, builders ...*batch.Builder) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, err := d.takeKept(ctx)
	if err != nil {
		return err
	}
	if err := executeOn(ctx, conn, statement, builders); err != nil {
		native.Disconnect(&conn)
		return err
	}
	select {
	case d.kept <- conn:
	default:
		native.Disconnect(&conn)
	}
	return nil
}

func (d *database) takeKept(ctx context.Context) (conn native.Connection, err error) {
	select {
	case conn = <-d.kept:
		return conn, nil
	default:
	}
	if native.Connect(d.handle, &conn) == native.StateError {
		return conn, errNoConnection
	}
	if err = executeOn(ctx, conn, "SET SESSION enable_optimizer = false", nil); err != nil {
		native.Disconnect(&conn)
	}
	return conn, err
}

// closeKept has to come before the database is closed, which a connection would keep open.
func (d *database) closeKept() {
	for len(d.kept) > 0 {
		conn := <-d.kept
		native.Disconnect(&conn)
	}
}
