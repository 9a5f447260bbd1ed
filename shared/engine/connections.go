package engine

import (
	"context"
	"errors"
	"sync/atomic"
)

// Connections is those that see a table at one instant. Their snapshot lasts for as long as any of them does.
type Connections[C any] struct {
	life    context.Context
	end     context.CancelCauseFunc
	idle    chan C
	members atomic.Int64
}

// NewConnections starts with none, and has room for so many.
func NewConnections[C any](ctx context.Context, most int) *Connections[C] {
	c := &Connections[C]{idle: make(chan C, most)}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return c
}

// Life ends when the last connection is lost, or with End.
func (c *Connections[C]) Life() context.Context { return c.life }

// Add takes in one more.
func (c *Connections[C]) Add(conn C) {
	c.members.Add(1)
	c.idle <- conn
}

// Count includes those in use.
func (c *Connections[C]) Count() int { return int(c.members.Load()) }

// Use runs work on the first connection to come free. If none is, it first calls onWait, which may be nil.
// Work that fails has to dispose of its connection.
func (c *Connections[C]) Use(ctx context.Context, onWait func(), work func(C) error) error {
	var conn C
	select {
	case conn = <-c.idle:
	default:
		if onWait != nil {
			onWait()
		}
		select {
		case conn = <-c.idle:
		case <-ctx.Done():
			return ctx.Err()
		case <-c.life.Done():
			return context.Cause(c.life)
		}
	}
	err := work(conn)
	if err == nil {
		c.idle <- conn
	} else if c.members.Add(-1) == 0 {
		c.end(err)
	}
	return err
}

// End fails whoever waits for a connection, now or later.
func (c *Connections[C]) End() { c.end(errors.New("the snapshot is closed")) }

// Release hands over those that are not in use.
func (c *Connections[C]) Release(release func(C)) {
	for len(c.idle) > 0 {
		release(<-c.idle)
	}
}
