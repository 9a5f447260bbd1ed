package soak

import (
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/harness"
	"github.com/dualrun/dualrun/integration/standin/control"
)

type fault struct {
	name  string
	start func(command string) []*harness.Process
}

// nextFault deals the faults out in a random order, so that a few runs meet them all.
func (s *site) nextFault() (next fault) {
	if len(s.due) == 0 {
		s.due = []fault{{"kill", s.kill}, {"kill", s.kill}, {"terminate", s.terminate}, {"two at once", s.twoAtOnce}}
		if s.relay != nil {
			s.due = append(s.due, fault{"cut source", s.cutSource})
		}
		if s.cloud != nil {
			s.due = append(s.due, slices.Repeat([]fault{{"fail calls", s.failCalls}}, 3)...)
		}
		s.random.Shuffle(len(s.due), func(i, j int) { s.due[i], s.due[j] = s.due[j], s.due[i] })
	}
	next, s.due = s.due[0], s.due[1:]
	return next
}

// mistreat runs a command under a fault, and reports whether it claimed success all the same.
func (s *site) mistreat(command string) (claimed bool) {
	fault, before := s.nextFault(), s.spoiled()
	var exits []int
	for _, process := range fault.start(command) {
		stdout, _, exit := process.Output()
		require.Contains(s, []int{-1, 0, 1, 3, 4, 5}, exit, stdout)
		exits = append(exits, exit)
	}
	s.Logf("%s in %s: exit %v, %d calls or connections spoiled", fault.name, command, exits, s.spoiled()-before)
	if s.relay != nil {
		s.relay.Drop(0)
	}
	if s.cloud != nil {
		s.cloud.Inject()
		s.cloud.ForgetLeases()
	}
	return slices.Contains(exits, 0)
}

func (s *site) spoiled() (count int64) {
	if s.relay != nil {
		count = s.relay.Dropped()
	}
	if s.cloud != nil {
		count += int64(len(slices.DeleteFunc(s.cloud.Requests(), func(r control.Request) bool { return r.Effect == "" })))
	}
	return count
}

// strike acts at a random instant of the run.
func (s *site) strike(command string, act func(*harness.Process)) []*harness.Process {
	process := s.start(command)
	time.Sleep(time.Duration(s.random.Float64() * float64(s.took[command])))
	act(process)
	return []*harness.Process{process}
}

func (s *site) kill(command string) []*harness.Process {
	return s.strike(command, func(p *harness.Process) { _ = p.Process.Kill() })
}

func (s *site) terminate(command string) []*harness.Process {
	return s.strike(command, func(p *harness.Process) { _ = p.Process.Signal(syscall.SIGTERM) })
}

func (s *site) twoAtOnce(command string) []*harness.Process {
	return []*harness.Process{s.start(command), s.start(command)}
}

func (s *site) cutSource(command string) []*harness.Process {
	s.relay.Drop(1)
	return s.strike(command, func(*harness.Process) { s.relay.Sever() })
}

func (s *site) failCalls(command string) []*harness.Process {
	const writes = "^(POST|PUT|PATCH|DELETE) "
	// Every is about as many such calls as a short run makes.
	faults := []control.Fault{
		{Effect: control.Unavailable, Every: 30}, {Effect: control.LoseReply, Every: 30}, {Effect: control.Deny, Every: 30},
		{Match: writes, Effect: control.LoseReply, Every: 12}, {Match: writes, Effect: control.Deny, Every: 12},
	}
	if command != compact {
		faults = append(faults, control.Fault{Match: `^POST \S+/jobs\?`, Effect: control.FailJob, Reason: "resourcesExceeded", Every: 3})
	}
	if command != swap && command != rollback {
		faults = append(faults, control.Fault{Match: "^POST /upload/.*parquet", Effect: control.Corrupt, Every: 1})
	}
	fault := faults[s.random.IntN(len(faults))]
	fault.Times, fault.Every = 2, 1+s.random.IntN(fault.Every)
	s.cloud.Inject(fault)
	return []*harness.Process{s.start(command)}
}
