package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/dualrun/dualrun/integration/harness"
)

// sample is one run of whole processes.
type sample struct {
	seconds float64
	peakMiB int64
	stdout  string
}

// then gives the cost of two runs, one after the other.
func (s sample) then(next sample) sample {
	return sample{seconds: s.seconds + next.seconds, peakMiB: max(s.peakMiB, next.peakMiB), stdout: next.stdout}
}

// measure runs a command, which must end with the exit code. While it runs, watch is called often, if given.
func measure(command *exec.Cmd, exit int, watch func(pid int, elapsed time.Duration)) (sample, error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o600) // or a child would inherit our own peak memory
	syscall.Sync()                                                // so that no run pays for what an earlier one wrote
	start := time.Now()
	if err := command.Start(); err != nil {
		return sample{}, err
	}
	done := make(chan error)
	go func() { done <- command.Wait() }()
	var ticks <-chan time.Time
	if watch != nil {
		ticks = time.Tick(5 * time.Millisecond)
	}
	for {
		select {
		case <-ticks:
			watch(command.Process.Pid, time.Since(start))
		case <-done:
			if code := command.ProcessState.ExitCode(); code != exit {
				return sample{}, fmt.Errorf("%s exited with %d:\n%s%s", filepath.Base(command.Path), code, stdout.String(), stderr.String())
			}
			return sample{time.Since(start).Seconds(), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10, stdout.String()}, nil
		}
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakSoFar gives the most memory that a process has had, in MiB, or 0 once it has ended.
func peakSoFar(pid string) int64 {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	found := peakMemory.FindSubmatch(status)
	if found == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseInt(string(found[1]), 10, 64)
	return kibibytes >> 10
}

// dualrun prepares the dualrun command to run in a folder, where its state then is.
func dualrun(folder string, arguments ...string) *exec.Cmd {
	command := exec.Command(harness.Program("dualrun"), arguments...)
	command.Dir, command.Env = folder, harness.CleanEnv()
	return command
}

// python prepares a baseline script of this folder, in the environment that `make bench` installs.
func python(script string, arguments ...string) *exec.Cmd {
	return pythonIn("bench", script, arguments...)
}

func pythonIn(environment, script string, arguments ...string) *exec.Cmd {
	tools := cmp.Or(os.Getenv("TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "dualrun"))
	return exec.Command(filepath.Join(tools, environment, "bin", "python"), append([]string{benchFile(script)}, arguments...)...)
}

func benchFile(name string) string {
	return filepath.Join(harness.Root(), "integration", "bench", name)
}

// contender is one way to do a piece of work.
type contender struct {
	name string
	run  func() (sample, error)
}

// race runs the contenders in turn, round after round, so that a slow minute hits them all. It
// prints and gives each one's median run.
func race(contenders ...contender) ([]sample, error) { return raceFor(*rounds, contenders...) }

// closeRace is race for runs of a second or two, of which three vary by more than their distance from the floor.
func closeRace(contenders ...contender) ([]sample, error) { return raceFor(3**rounds, contenders...) }

func raceFor(rounds int, contenders ...contender) ([]sample, error) {
	runs := make([][]sample, len(contenders))
	for range rounds {
		for i, c := range contenders {
			s, err := c.run()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			runs[i] = append(runs[i], s)
		}
	}
	medians := make([]sample, len(contenders))
	for i, c := range contenders {
		slices.SortFunc(runs[i], func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
		medians[i] = runs[i][len(runs[i])/2]
		fmt.Printf("%-62s %6.2f s %6d MiB\n", c.name, medians[i].seconds, medians[i].peakMiB)
	}
	return medians, nil
}

var missed int

// expect prints how many times faster ours is than the baseline, against the least that it must be.
func expect(what string, ours, baseline sample, least float64) {
	ratio, verdict := baseline.seconds/ours.seconds, "met"
	if ratio < least {
		verdict = "MISSED"
		missed++
	}
	fmt.Printf("  %-60s %6.2fx, at least %.2fx: %s\n", what, ratio, least, verdict)
}
