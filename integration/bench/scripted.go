package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// script is as much of a test as the harness needs.
type script struct {
	testing.TB
	folder   string
	cleanups []func()
	failure  error
}

// scripted makes a section of work that is written like a test.
func scripted(work func(testing.TB)) func(folder string) error {
	return func(folder string) error {
		s, ended := &script{folder: folder}, make(chan struct{})
		go func() {
			defer close(ended)
			work(s)
		}()
		<-ended
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		return s.failure
	}
}

func (s *script) Helper()                  {}
func (s *script) Name() string             { return "bench" }
func (s *script) Context() context.Context { return context.Background() }
func (s *script) Cleanup(cleanup func())   { s.cleanups = append(s.cleanups, cleanup) }
func (s *script) FailNow()                 { runtime.Goexit() }

func (s *script) Errorf(format string, arguments ...any) {
	s.failure = errors.Join(s.failure, fmt.Errorf(format, arguments...))
}

func (s *script) TempDir() string {
	folder, err := os.MkdirTemp(s.folder, "")
	require.NoError(s, err)
	return folder
}
