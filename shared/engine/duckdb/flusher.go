package duckdb

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A statement that runs longer than this is writing enough for the disk to matter.
const flushInterval = 30 * time.Millisecond

// descriptors has one for each file that was flushed. None is ever closed, since that would drop DuckDB's lock.
var descriptors sync.Map

// whileFlushing has the disk take what a long write produces meanwhile, so that its commit finds little to wait for.
// A failure is left for that commit, which has a descriptor of its own and is told of it too.
func (d *database) whileFlushing(write func() error) error {
	done := make(chan struct{})
	defer close(done)
	timer := time.AfterFunc(flushInterval, func() {
		open, _ := descriptors.LoadOrStore(d.path, sync.OnceValues(func() (int, error) { return unix.Open(d.path, unix.O_RDONLY|unix.O_CLOEXEC, 0) }))
		descriptor, err := open.(func() (int, error))()
		for err == nil {
			err = unix.Fsync(descriptor)
			select {
			case <-done:
				return
			case <-time.After(flushInterval):
			}
		}
	})
	defer timer.Stop()
	return write()
}
